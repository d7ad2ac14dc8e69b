// The encoder of a column of image paths, which are relative to the table's folder. An image is
// read when its row is encoded, so a table holds no pixels. Every image is resized to one shape,
// and its values, which run from 0 to 1, are standardised by one scaler.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/parse/numbers.h"
#include "data/readers/image/images.h"
#include "data/readers/registry.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"
#include "lamella/data/read.h"

namespace lamella {
namespace {

constexpr std::size_t kImagesSampled = 64;
constexpr double kMostPixelsByDefault = 48 * 48;

constexpr CellProblem kNoPath = {3, "missing-image", "no path", "taken as blank images"};

bool IsBlank(const Table& table, std::string_view cell) {
  return IsMissingValue(cell, table.source().habits.style.missing);
}

// A table may have been written on Windows.
std::filesystem::path PathOf(const Table& table, std::string_view cell) {
  std::string path(cell);
  if (!TraitsOf(table.source()).rows_are_files) std::ranges::replace(path, '\\', '/');
  return table.source().folder / path;
}

Image ImageAt(const Table& table, const TextColumn& paths, std::size_t row,
              std::size_t least_side) try {
  return ReadImage(PathOf(table, paths[row]), least_side);
} catch (const Error& error) {
  if (TraitsOf(table.source()).rows_are_files) throw;  // the path already says which row
  Fail("{}: {}", table.Where(row), error);
}

// A JPEG is decoded at no less than twice the new size, which leaves the filter enough to smooth.
std::size_t LeastSideFor(const MapShape& shape) { return 2 * std::max(shape.width, shape.height); }

Rows SampleWithPaths(const Table& table, const TextColumn& paths, Rows rows) {
  std::erase_if(rows.indices, [&](std::size_t row) { return IsBlank(table, paths[row]); });
  return rows.Sample(kImagesSampled);
}

// The median width and height, scaled down together if they are large. The shape has three channels
// if any sampled image has colour.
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
    return std::clamp<std::size_t>(std::lround(scale * median(sides)), 1, kLongestImageSide);
  };
  return {side(widths), side(heights), colour ? 3U : 1U};
}

class ImageEncoder final : public ColumnEncoder {
 public:
  ImageEncoder(const MapShape& shape, const Scaler& scaler)
      : pixels_(MakeDenseEncoder(shape.size(), scaler, shape)) {}

  void AddTo(InputShape& shape) const override { pixels_->AddTo(shape); }

  void Encode(InputWriter& writer) const override {
    const Table& table = writer.table;
    const auto paths = AsText(table, writer.column());
    Strays blank;
    for (const std::size_t row : writer.rows) {
      if (IsBlank(table, (*paths)[row])) blank.Add(row, (*paths)[row]);
    }
    writer.Warn(kNoPath, blank);
    writer.AddSlowNumbers(map().size(), [&](std::size_t row, float* out) {
      Decode(table, *paths, row, *pixels_->scaler(), out);
    });
  }

  // An export takes the resized pixels, and not the file.
  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    raw.RequestMatrix(column, 1, 1 + map().size(),
                      [this](const Table& table, const TextColumn& paths, std::size_t row,
                             float* out) { Decode(table, paths, row, Scaler(), out); });
  }

  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    pixels_->Lower(column, inputs);
  }

  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override {
    return pixels_->MakeSelfTestCells(maker);
  }

  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override {
    return {pixels_->DescribeInput(column, index).name};
  }

  nlohmann::json Save(const std::string& /*prefix*/, Tensors& /*tensors*/) const override {
    return {{"scaler", SaveScaler(*pixels_->scaler())}, {"map", SaveMapShape(map())}};
  }

  void Annotate(ColumnInfo& info) const override {
    info.detail = fmt::format("as {} x {} pixels, {}", map().width, map().height,
                              map().channels > 1 ? "in colour" : "grey");
  }

  [[nodiscard]] MapShape map() const override { return pixels_->map(); }
  [[nodiscard]] EncoderPtr ForDecodedFiles() const override { return pixels_; }

 private:
  // A missing path gives missing values. Throws Error if the image cannot be read.
  void Decode(const Table& table, const TextColumn& paths, std::size_t row, const Scaler& scale,
              float* out) const {
    if (IsBlank(table, paths[row])) {
      std::fill_n(out, map().size(), NAN);
      return;
    }
    std::ranges::transform(Resized(ImageAt(table, paths, row, LeastSideFor(map())), map()), out,
                           scale);
  }

  EncoderPtr pixels_;
};

// Whether nearly all the cells are named as images, and some of those files exist.
bool HoldsImages(const Table& table, const TextColumn& paths, const Rows& rows) {
  const Rows sample = SampleWithPaths(table, paths, rows.Sample(16 * kImagesSampled));
  const auto is_named = [&](std::size_t row) { return IsImageName(paths[row]); };
  const auto is_there = [&](std::size_t row) {
    std::error_code absent;
    return std::filesystem::is_regular_file(PathOf(table, paths[row]), absent);
  };
  return std::cmp_greater(10 * std::ranges::count_if(sample, is_named), 9 * sample.size()) &&
         std::ranges::any_of(sample, is_there);
}

std::optional<ColumnInfo> DetectImages(ColumnEvidence& evidence) {
  if (!evidence.text || evidence.text_stats().distinct == 0) return std::nullopt;
  if (!evidence.declared && !HoldsImages(evidence.table, *evidence.text, evidence.rows)) {
    return std::nullopt;
  }
  const TextStats& stats = evidence.text_stats();
  return ColumnInfo{"", ColumnKind::kImage, stats.missing, Count(stats.distinct, "file")};
}

EncoderPtr FitImages(const TrainingColumn& data) {
  const EncoderOptions& options = data.options;
  const auto paths = AsText(data.table, data.column);
  const Rows sample = SampleWithPaths(data.table, *paths, data.rows);
  MapShape shape = UsualShape(data.table, *paths, sample);
  if (!options.image_size.empty()) {
    shape = {options.image_size[0], options.image_size.back(), shape.channels};
  }
  if (options.colour) shape.channels = *options.colour ? 3 : 1;
  std::vector<WeightedValue> values;
  for (const std::size_t row : sample.Sample(options.scale ? 1 + (1 << 22) / shape.size() : 0)) {
    for (const float value :
         Resized(ImageAt(data.table, *paths, row, LeastSideFor(shape)), shape)) {
      values.push_back({value, data.rows.Weight(row)});
    }
  }
  const Scaler scaler = options.scale ? StandardScaler(values) : Scaler();
  return std::make_shared<ImageEncoder>(shape, options.spec.centre ? scaler : scaler.Uncentred());
}

EncoderPtr LoadImages(const SavedEncoder& saved) {
  const MapShape shape = LoadMapShape(saved.json.at("map"), kLongestImageSide);
  if (shape.channels != 1 && shape.channels != 3) Fail("an image has neither 1 channel nor 3");
  return std::make_shared<ImageEncoder>(shape, LoadScaler(saved.json.at("scaler")));
}

}  // namespace

extern const EncoderType kImageType = {ColumnKind::kImage, "image",   ReadMode::kText,
                                       DetectImages,       FitImages, LoadImages};

}  // namespace lamella
