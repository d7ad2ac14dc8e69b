#include "data/images.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <memory>
#include <system_error>

#include "base/fail.h"
#include "base/strings.h"
#include "data/orientation.h"

namespace lamella {
namespace {

constexpr std::size_t kMostPixels = 120'000'000;
constexpr std::size_t kMostBytes = 500'000'000;
constexpr std::string_view kPngStart = "\x89PNG";
constexpr std::string_view kJpegStart = "\xFF\xD8\xFF";
constexpr std::string_view kBlanks = " \t\r\n\v\f";

MapShape Checked(std::size_t width, std::size_t height, std::size_t channels) {
  if (width == 0 || height == 0 || width > kMostPixels / height) {
    Fail("it has {} x {} pixels, and there must be from 1 to {}", width, height, kMostPixels);
  }
  return {width, height, channels};
}

Image FromBytes(const MapShape& shape, std::span<const std::uint8_t> bytes) {
  Image image{shape, std::vector<float>(shape.size())};
  std::ranges::transform(bytes, image.values.begin(), [](float byte) { return byte / 255; });
  return image;
}

Image DecodePng(std::string_view bytes) {
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> guard(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()) == 0) {
    Fail("{}", png.message);
  }
  png.format &= PNG_FORMAT_FLAG_COLOR;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // so that 16 bits mean what 8 do
  const MapShape shape = Checked(png.width, png.height, PNG_IMAGE_PIXEL_CHANNELS(png.format));
  std::vector<std::uint8_t> pixels(shape.size());
  const png_color white{255, 255, 255};
  if (png_image_finish_read(&png, &white, pixels.data(), 0, nullptr) == 0) Fail("{}", png.message);
  return FromBytes(shape, pixels);
}

// Cameras write files with such flaws, and no pixel is lost by them.
bool IsHarmless(std::string_view warning) {
  return std::ranges::any_of(
      std::array{"extraneous bytes", "unknown JFIF", "Invalid SOS parameters"},
      [&](const char* words) { return warning.find(words) != std::string_view::npos; });
}

// Adobe stores the inks inverted.
std::vector<std::uint8_t> FromInks(std::span<const std::uint8_t> inks) {
  std::vector<std::uint8_t> colours(inks.size() / 4 * 3);
  for (std::size_t i = 0; i < colours.size(); ++i) {
    colours[i] = (inks[i / 3 * 4 + i % 3] * inks[i / 3 * 4 + 3] + 127) / 255;
  }
  return colours;
}

Image DecodeJpeg(std::string_view bytes, std::size_t least_side) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  const auto require = [&](int status) {
    if (status == 0) return;
    const bool warned = tjGetErrorCode(decoder.get()) == TJERR_WARNING;
    const std::string_view message = tjGetErrorStr2(decoder.get());
    if (!warned || !IsHarmless(message)) Fail("{}", message);
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int sampling = 0;
  int space = 0;
  require(
      tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &sampling, &space));
  MapShape shape = Checked(width, height, space == TJCS_GRAY ? 1 : 3);
  // The decoder can halve the sides, up to three times, for less work.
  for (int i = 0; i < 3 && least_side > 0 && std::min(shape.width, shape.height) >= 2 * least_side;
       ++i) {
    shape = {(shape.width + 1) / 2, (shape.height + 1) / 2, shape.channels};
  }
  const bool inks = space == TJCS_CMYK || space == TJCS_YCCK;
  const TJPF format = inks ? TJPF_CMYK : shape.channels == 1 ? TJPF_GRAY : TJPF_RGB;
  std::vector<std::uint8_t> pixels(shape.positions() * tjPixelSize[format]);
  require(tjDecompress2(decoder.get(), data, bytes.size(), pixels.data(),
                        static_cast<int>(shape.width), 0, static_cast<int>(shape.height), format,
                        TJFLAG_LIMITSCANS));
  return Upright(FromBytes(shape, inks ? FromInks(pixels) : pixels), OrientationOf(bytes));
}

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
      Checked(width, TakeWhole(rest), bytes[1] == '3' || bytes[1] == '6' ? 3 : 1);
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

bool IsImageName(std::string_view name) {
  std::string ending(name.substr(std::min(name.rfind('.'), name.size()), 6));
  std::ranges::transform(ending, ending.begin(), Lower);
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
       error.what());
}

std::string EncodePng(const MapShape& shape, std::span<const std::uint8_t> values) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(shape.width),
                .height = static_cast<png_uint_32>(shape.height),
                .format = shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, values.data(), 0, nullptr) == 0) {
    Fail("cannot make a picture: {}", png.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace lamella
