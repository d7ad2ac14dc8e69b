// Decodes PNG at its full depth, which libpng's simplified interface cannot do, and encodes it.

#include <png.h>

#include <array>
#include <cmath>
#include <csetjmp>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

#include "base/fail.h"
#include "data/readers/image/images.h"

namespace lamella {
namespace {

constexpr float kSrgbGamma = 2.2F;

// Owns libpng's state, and turns its errors into exceptions.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, OnError, OnWarning)),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) {
      png_destroy_read_struct(&png_, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png_, this, OnRead);
  }
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  [[nodiscard]] png_structp png() const { return png_; }
  [[nodiscard]] png_infop info() const { return info_; }

  // An error leaves `calls` by longjmp, so it must hold no object that has a destructor.
  template <class Calls>
  void Call(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) Fail("{}", message_.data());
    calls();
  }

 private:
  static void OnError(png_structp png, const char* message) {
    auto& kept = static_cast<PngDecoder*>(png_get_error_ptr(png))->message_;
    std::string_view(message).copy(kept.data(), kept.size() - 1);
    png_longjmp(png, 1);
  }

  static void OnWarning(png_structp /*png*/, const char* /*message*/) {}

  static void OnRead(png_structp png, png_bytep to, std::size_t size) {
    std::string_view& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (size > unread.size()) png_error(png, "it is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(to), size));
  }

  std::string_view unread_;
  std::array<char, 128> message_{};
  png_structp png_;
  png_infop info_;
};

// Grey or RGB samples of 8 or 16 bits, perhaps with an alpha after each pixel's.
struct PngSamples {
  std::vector<std::uint8_t> bytes;
  std::size_t channels;
  bool has_16_bits;

  // Returns a sample as a value from 0 to 1.
  float operator[](std::size_t i) const {
    return has_16_bits ? static_cast<float>(bytes[2 * i] << 8 | bytes[2 * i + 1]) / UINT16_MAX
                       : static_cast<float>(bytes[i]) / UINT8_MAX;
  }
};

PngSamples ReadSamples(PngDecoder& decoder, std::size_t height) {
  png_struct* const png = decoder.png();
  png_info* const info = decoder.info();
  decoder.Call([&] {
    png_set_expand(png);  // of palettes, depths below 8, and a transparent colour
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  const std::size_t row_size = png_get_rowbytes(png, info);
  PngSamples samples{std::vector<std::uint8_t>(row_size * height), png_get_channels(png, info),
                     png_get_bit_depth(png, info) == 16};
  std::vector<png_bytep> rows(height);
  for (std::size_t y = 0; y < height; ++y) rows[y] = &samples.bytes[y * row_size];
  decoder.Call([&] { png_read_image(png, rows.data()); });
  return samples;
}

// Returns the exponent that converts a sample to linear light. A file that names none, or nearly
// sRGB's, is taken as sRGB.
float GammaOf(const PngDecoder& decoder) {
  double encoding = 0;
  const bool named = png_get_gAMA(decoder.png(), decoder.info(), &encoding) != 0 && encoding > 0;
  const bool differs = named && std::abs(encoding * kSrgbGamma - 1) > PNG_GAMMA_THRESHOLD;
  return differs ? static_cast<float>(1 / encoding) : kSrgbGamma;
}

int OrientationOfPng(const PngDecoder& decoder) {
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(decoder.png(), decoder.info(), &size, &exif);
  return OrientationOf({reinterpret_cast<const char*>(exif), size});
}

// Blends a sample with white in linear light, and returns the result in sRGB.
float OnWhite(float sample, float alpha, float gamma) {
  if (alpha == 1 && gamma == kSrgbGamma) return sample;
  return std::pow(1 - alpha * (1 - std::pow(sample, gamma)), 1 / kSrgbGamma);
}

}  // namespace

Image DecodePng(std::string_view bytes) {
  PngDecoder decoder(bytes);
  png_struct* const png = decoder.png();
  png_info* const info = decoder.info();
  decoder.Call([&] { png_read_info(png, info); });
  const bool colour = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0;
  const MapShape shape =
      CheckedShape(png_get_image_width(png, info), png_get_image_height(png, info), colour ? 3 : 1);
  const float gamma = GammaOf(decoder);
  const PngSamples samples = ReadSamples(decoder, shape.height);

  Image image{shape, std::vector<float>(shape.size())};
  for (std::size_t pixel = 0; pixel < shape.positions(); ++pixel) {
    const std::size_t first = pixel * samples.channels;
    const float alpha = samples.channels > shape.channels ? samples[first + shape.channels] : 1;
    for (std::size_t i = 0; i < shape.channels; ++i) {
      image.values[pixel * shape.channels + i] = OnWhite(samples[first + i], alpha, gamma);
    }
  }
  return Upright(std::move(image), OrientationOfPng(decoder));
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
