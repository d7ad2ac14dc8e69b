// Our own part in reading images: Netpbm files, and the Exif tag of a JPEG.

#include "data/readers/image/images.h"
#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  Check(Upright({{2, 1}, {0, 1}}, OrientationOf(bytes)).values.size() == 2);
  if (!bytes.starts_with('P')) return;
  for (const float value : Resized(DecodeImage(bytes), {3, 2, 1})) {
    Check(value > -0.001 && value < 1.001);
  }
}
