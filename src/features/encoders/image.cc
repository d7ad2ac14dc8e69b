#include "features/encoders/image.h"

#include <algorithm>
#include <cmath>
#include <system_error>

#include "base/fail.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

constexpr std::size_t kImagesSampled = 64;
constexpr double kMostPixelsByDefault = 48 * 48;

// `in` is outer x from x inner, and the result outer x to x inner.
std::vector<float> Stretched(std::span<const float> in, std::size_t from, std::size_t to,
                             std::size_t inner) {
  const std::size_t outer = in.size() / from / inner;
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(step, 1.0);
  std::vector<float> out(outer * to * inner);
  std::vector<double> tent;
  for (std::size_t i = 0; i < to; ++i) {
    const double middle = (static_cast<double>(i) + 0.5) * step - 0.5;
    const auto first = static_cast<std::size_t>(std::max(std::floor(middle - reach) + 1, 0.0));
    double total = 0;
    tent.clear();
    for (std::size_t j = first; j < from && static_cast<double>(j) < middle + reach; ++j) {
      total += tent.emplace_back(1 - std::abs(static_cast<double>(j) - middle) / reach);
    }
    for (std::size_t o = 0; o < outer; ++o) {
      float* sums = &out[(o * to + i) * inner];
      for (std::size_t j = 0; j < tent.size(); ++j) {
        const float* values = &in[(o * from + first + j) * inner];
        const auto weight = static_cast<float>(tent[j] / total);
        for (std::size_t k = 0; k < inner; ++k) sums[k] += weight * values[k];
      }
    }
  }
  return out;
}

bool IsBlank(const Table& table, std::string_view cell) {
  return IsMissingValue(cell, table.source().habits.style.missing);
}

// A table may have been written on Windows.
std::filesystem::path PathOf(const Table& table, std::string_view cell) {
  std::string path(cell);
  if (table.source().format != Format::kImages) std::ranges::replace(path, '\\', '/');
  return table.source().folder / path;
}

Image ImageAt(const Table& table, const TextColumn& paths, std::size_t row,
              std::size_t least_side) try {
  return ReadImage(PathOf(table, paths[row]), least_side);
} catch (const Error& error) {
  if (table.source().format == Format::kImages) throw;
  Fail("{}: {}", table.Where(row), error.what());
}

// Twice the new size leaves the tent something to smooth.
std::size_t LeastSideFor(const MapShape& shape) { return 2 * std::max(shape.width, shape.height); }

Rows SomeFilled(const Table& table, const TextColumn& paths, Rows rows) {
  std::erase_if(rows.indices, [&](std::size_t row) { return IsBlank(table, paths[row]); });
  return rows.Sample(kImagesSampled);
}

// The median sides, scaled down together if they are long, and colour if any has some.
MapShape UsualShape(const Table& table, const TextColumn& paths, const Rows& sample) {
  std::vector<double> widths;
  std::vector<double> heights;
  bool colour = false;
  for (const std::size_t row : sample) {
    const auto [shape, values] = ImageAt(table, paths, row, 128);
    widths.push_back(static_cast<double>(shape.width));
    heights.push_back(static_cast<double>(shape.height));
    for (std::size_t i = 0; shape.channels > 1 && !colour && i < values.size(); ++i) {
      colour = values[i] != values[i - i % 3];
    }
  }
  const auto median = [](std::vector<double>& sides) {
    std::ranges::sort(sides);
    return sides[sides.size() / 2];
  };
  const double scale =
      std::min(1.0, std::sqrt(kMostPixelsByDefault / median(widths) / median(heights)));
  const auto side = [&](std::vector<double>& sides) {
    return std::clamp<std::size_t>(std::lround(scale * median(sides)), 1,
                                   ImageEncoder::kLongestSide);
  };
  return {side(widths), side(heights), colour ? 3U : 1U};
}

}  // namespace

std::vector<float> Resized(const Image& image, const MapShape& shape) {
  const auto [width, height, channels] = image.shape;
  const std::vector<float> values =
      Stretched(Stretched(image.values, height, shape.height, width * channels), width, shape.width,
                channels);
  std::vector<float> out(shape.size());
  for (std::size_t i = 0; i < out.size(); ++i) {
    const float* pixel = &values[i / shape.channels * channels];
    out[i] = channels > shape.channels
                 ? pixel[1] + 0.299F * (pixel[0] - pixel[1]) + 0.114F * (pixel[2] - pixel[1])
                 : pixel[i % channels];
  }
  return out;
}

ImageEncoder ImageEncoder::Fit(const Table& table, const TextColumn& paths, const Rows& rows,
                               std::span<const std::size_t> size, std::optional<bool> colour,
                               bool scale) {
  const Rows sample = SomeFilled(table, paths, rows);
  ImageEncoder rule{UsualShape(table, paths, sample)};
  if (!size.empty()) rule.shape = {size[0], size.back(), rule.shape.channels};
  if (colour) rule.shape.channels = *colour ? 3 : 1;
  if (!scale) return rule;
  std::vector<WeightedValue> values;
  for (const std::size_t row : sample.Sample(1 + (1 << 22) / rule.shape.size())) {
    for (const float value :
         Resized(ImageAt(table, paths, row, LeastSideFor(rule.shape)), rule.shape)) {
      values.push_back({value, rows.Weight(row)});
    }
  }
  rule.scaler = StandardScaler(values);
  return rule;
}

void ImageEncoder::Encode(const Table& table, const TextColumn& paths, std::size_t row,
                          float* out) const {
  if (IsBlank(table, paths[row])) {
    std::fill_n(out, shape.size(), NAN);
    return;
  }
  std::ranges::transform(Resized(ImageAt(table, paths, row, LeastSideFor(shape)), shape), out,
                         scaler);
}

bool HoldsImages(const Table& table, const TextColumn& paths, const Rows& rows) {
  const Rows sample = SomeFilled(table, paths, rows.Sample(16 * kImagesSampled));
  const auto is_named = [&](std::size_t row) { return IsImageName(paths[row]); };
  const auto is_there = [&](std::size_t row) {
    std::error_code absent;
    return std::filesystem::is_regular_file(PathOf(table, paths[row]), absent);
  };
  return std::cmp_greater(10 * std::ranges::count_if(sample, is_named), 9 * sample.size()) &&
         std::ranges::any_of(sample, is_there);
}

}  // namespace lamella
