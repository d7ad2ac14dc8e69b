#include "data/readers/image/images.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <system_error>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella {
namespace {

constexpr std::size_t kMostPixels = 120'000'000;
constexpr std::size_t kMostBytes = 500'000'000;
constexpr std::string_view kPngStart = "\x89PNG";
constexpr std::string_view kJpegStart = "\xFF\xD8\xFF";
constexpr std::string_view kBlanks = " \t\r\n\v\f";

// Netpbm: P2 and P3 spell their values out, and P5 and P6 hold one or two bytes for each.
bool IsNetpbm(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == 'P' &&
         std::string_view("2356").find(bytes[1]) != std::string_view::npos &&
         (bytes[2] == '#' || kBlanks.find(bytes[2]) != std::string_view::npos);
}

std::size_t TakeWhole(std::string_view& rest) {
  for (bool comment = false; !rest.empty(); rest.remove_prefix(1)) {
    comment = rest[0] == '#' || (comment && rest[0] != '\n' && rest[0] != '\r');
    if (!comment && kBlanks.find(rest[0]) == std::string_view::npos) break;
  }
  std::size_t number = 0;
  const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (fault != std::errc()) Fail("{}", rest.empty() ? "it is cut short" : "a number is malformed");
  rest.remove_prefix(end - rest.data());
  return number;
}

Image DecodeNetpbm(std::string_view bytes) {
  std::string_view rest = bytes.substr(2);
  const std::size_t width = TakeWhole(rest);
  const MapShape shape =
      CheckedShape(width, TakeWhole(rest), bytes[1] == '3' || bytes[1] == '6' ? 3 : 1);
  const std::size_t white = TakeWhole(rest);
  if (white == 0 || white > UINT16_MAX) Fail("its largest value is not from 1 to 65535");
  const bool spelled = bytes[1] < '5';
  const std::size_t depth = spelled || white > UINT8_MAX ? 2 : 1;
  if (rest.size() < shape.size() * depth + (spelled ? 0 : 1)) Fail("it is cut short");
  Image image{shape, std::vector<float>(shape.size())};
  const auto* next = reinterpret_cast<const std::uint8_t*>(rest.data()) + 1;
  for (float& value : image.values) {
    std::size_t level = spelled ? TakeWhole(rest) : *next++;
    if (!spelled && depth == 2) level = level << 8 | *next++;
    if (level > white) Fail("a pixel is above its largest value");
    value = static_cast<float>(level) / static_cast<float>(white);
  }
  return image;
}

}  // namespace

MapShape CheckedShape(std::size_t width, std::size_t height, std::size_t channels) {
  if (width == 0 || height == 0 || width > kMostPixels / height) {
    Fail("it has {} x {} pixels, and there must be from 1 to {}", width, height, kMostPixels);
  }
  return {width, height, channels};
}

bool IsImageName(std::string_view name) {
  std::string ending(name.substr(std::min(name.rfind('.'), name.size()), 6));
  std::ranges::transform(ending, ending.begin(), AsciiLower);
  constexpr std::array kEndings = {".png",  ".jpg", ".jpeg", ".jpe",
                                   ".jfif", ".pgm", ".ppm",  ".pnm"};
  return std::ranges::count(kEndings, ending) > 0;
}

bool LooksLikeImage(std::string_view bytes) {
  return bytes.starts_with(kPngStart) || bytes.starts_with(kJpegStart) || IsNetpbm(bytes);
}

Image DecodeImage(std::string_view bytes, std::size_t least_side) {
  if (!LooksLikeImage(bytes)) {
    Fail("{}", bytes.empty() ? "it is empty" : "it is no PNG, JPEG, PGM or PPM file");
  }
  if (bytes.starts_with(kPngStart)) return DecodePng(bytes);
  return bytes.starts_with(kJpegStart) ? DecodeJpeg(bytes, least_side) : DecodeNetpbm(bytes);
}

Image ReadImage(const std::filesystem::path& path, std::size_t least_side) try {
  std::error_code fault;
  const std::size_t size = std::filesystem::file_size(path, fault);
  if (fault) Fail("{}", fault.message());
  if (size > kMostBytes) Fail("it is over {} MB", kMostBytes / 1'000'000);
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    Fail("{}", std::generic_category().message(errno));
  }
  return DecodeImage(bytes, least_side);
} catch (const Error& error) {
  Fail("cannot read the image {}: {}; replace it, or leave it out", Printable(path.string()),
       error);
}

}  // namespace lamella
