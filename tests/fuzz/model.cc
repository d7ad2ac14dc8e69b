// A model file, with its checksum made right so that the rest is reached.

#include <fmt/core.h>
#include <zlib.h>

#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  constexpr std::size_t kChecksumAt = 34;
  if (bytes.size() < kChecksumAt + 8) return;
  std::string file(bytes);
  file.replace(kChecksumAt, 8, "00000000");
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size());
  file.replace(kChecksumAt, 8, fmt::format("{:08x}", checksum));
  const Model model = Model::FromBytes(file);
  const MemoryFile rows(
      "route,sent,kilos,carrier,fragile,remark\nNS,2024-01-31,2,post,1,ring twice\n,,,new,,\n");
  OutputFile output("/dev/null");
  model.Predict(rows.path(), output, {.explain = true}, kOneThread);
}
