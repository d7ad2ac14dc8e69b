// Decodes JPEG with libjpeg's own interface. TurboJPEG's wrapper reports only the first warning,
// and refuses unusual chroma sampling.

// clang-format off
#include <cstdio>  // jpeglib.h needs FILE
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>
#include <span>
#include <vector>

#include "base/fail.h"
#include "data/readers/image/images.h"

namespace lamella {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kMostScans = 500;  // each scan of a progressive file is a pass over all its pixels

// Owns libjpeg's state, and turns its errors into exceptions. A warning is an error too, unless it
// is known to lose no pixels.
class JpegDecoder {
 public:
  JpegDecoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = OnError;
    errors_.emit_message = OnMessage;
    Call([&] { jpeg_create_decompress(&info_); });
    info_.progress = &progress_;
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  jpeg_decompress_struct& info() { return info_; }

  // An error leaves `calls` by longjmp, so it must hold no object that has a destructor.
  template <class Calls>
  void Call(const Calls& calls) {
    if (setjmp(on_error_) != 0) Fail("{}", message_.data());
    calls();
  }

 private:
  static JpegDecoder& Of(j_common_ptr info) {
    return *static_cast<JpegDecoder*>(info->client_data);
  }

  static void OnError(j_common_ptr info) {
    info->err->format_message(info, Of(info).message_.data());
    std::longjmp(Of(info).on_error_, 1);
  }

  static void OnMessage(j_common_ptr info, int level) {
    constexpr std::array kHarmless = {JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_NOT_SEQUENTIAL};
    const bool is_warning = level < 0;
    if (is_warning && std::ranges::count(kHarmless, info->err->msg_code) == 0) OnError(info);
  }

  static void OnProgress(j_common_ptr info) {
    JpegDecoder& decoder = Of(info);
    if (decoder.info_.input_scan_number <= kMostScans) return;
    fmt::format_to(decoder.message_.data(), "it has more than {} scans", kMostScans);
    std::longjmp(decoder.on_error_, 1);
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = OnProgress};
  std::jmp_buf on_error_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

int OrientationOfJpeg(const jpeg_decompress_struct& info) {
  constexpr std::string_view kExif("Exif\0\0", 6);
  for (jpeg_saved_marker_ptr marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExif)) return OrientationOf(data.substr(kExif.size()));
  }
  return 1;
}

// The decoder can halve the sides, up to three times, for less work.
unsigned ReductionFor(const MapShape& shape, std::size_t least_side) {
  unsigned reduction = 1;
  for (std::size_t side = std::min(shape.width, shape.height);
       reduction < 8 && least_side > 0 && side >= 2 * least_side; side = (side + 1) / 2) {
    reduction *= 2;
  }
  return reduction;
}

// Adobe stores the inks inverted.
std::vector<std::uint8_t> RgbFromCmyk(std::span<const std::uint8_t> inks) {
  std::vector<std::uint8_t> colours(inks.size() / 4 * 3);
  for (std::size_t i = 0; i < colours.size(); ++i) {
    colours[i] = (inks[i / 3 * 4 + i % 3] * inks[i / 3 * 4 + 3] + 127) / 255;
  }
  return colours;
}

}  // namespace

Image DecodeJpeg(std::string_view bytes, std::size_t least_side) {
  JpegDecoder decoder;
  jpeg_decompress_struct& info = decoder.info();
  decoder.Call([&] {
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&info, kExifMarker, UINT16_MAX);
    jpeg_read_header(&info, TRUE);
  });
  if (info.out_color_space == JCS_UNKNOWN) Fail("it is not in grey, RGB or CMYK");
  const int orientation = OrientationOfJpeg(info);
  const MapShape stored = CheckedShape(info.image_width, info.image_height,
                                       info.out_color_space == JCS_GRAYSCALE ? 1 : 3);
  info.scale_denom = ReductionFor(stored, least_side);
  decoder.Call([&] { jpeg_start_decompress(&info); });

  const std::size_t row_size = std::size_t{info.output_width} * info.output_components;
  std::vector<std::uint8_t> pixels(row_size * info.output_height);
  decoder.Call([&] {
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &pixels[row_size * info.output_scanline];
      jpeg_read_scanlines(&info, &row, 1);
    }
    jpeg_finish_decompress(&info);
  });
  if (info.out_color_space == JCS_CMYK) pixels = RgbFromCmyk(pixels);

  Image image{{info.output_width, info.output_height, stored.channels},
              std::vector<float>(pixels.size())};
  std::ranges::transform(pixels, image.values.begin(), [](float byte) { return byte / 255; });
  return Upright(std::move(image), orientation);
}

}  // namespace lamella
