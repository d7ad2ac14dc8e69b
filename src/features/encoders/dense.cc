// DenseEncoder encodes a column that has a fixed-width vector in each cell, such as the pixels of
// an IDX file. All the values share a unit, so one scaler serves them all.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

class DenseEncoder final : public ColumnEncoder {
 public:
  DenseEncoder(std::size_t width, Scaler scaler, std::optional<MapShape> map)
      : width_(width), scaler_(scaler), map_(map) {}

  void AddTo(InputShape& shape) const override {
    shape.numbers += width_;
    shape.pixels = true;
  }

  void Encode(InputWriter& writer) const override {
    const auto* dense = std::get_if<DenseColumn>(&writer.column().cells);
    if (dense == nullptr || dense->width != width_) {
      Fail("{}: the model takes {} values in each row of {}, and this has {}",
           writer.table.source().name, width_, Quoted(writer.column().name),
           dense == nullptr ? 1 : dense->width);
    }
    writer.AddNumbers(width_, [dense, scale = scaler_](std::size_t row, float* out) {
      const float* values = &dense->values[row * dense->width];
      std::transform(values, values + dense->width, out, scale);
    });
  }

  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    raw.RequestMatrix(column, 1, 1 + width_);
  }

  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    inputs.AddNumbers(inputs.raw.MatrixOf(column).values, scaler_);
  }

  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& /*maker*/) const override {
    DenseColumn dense{width_, std::vector<float>(SelfTestCells::kRows * width_)};
    for (std::size_t at = 0; at < dense.values.size(); ++at) {
      dense.values[at] =
          static_cast<float>(SelfTestCells::Number(scaler_, at / width_, 1 + 2 * at));
    }
    return dense;
  }

  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override {
    return ScaledInput(fmt::format("{}[{}]", column, index), index, scaler_);
  }

  [[nodiscard]] std::vector<std::uint32_t> Indices() const override {
    return Rows::First(width_).indices;
  }

  nlohmann::json Save(const std::string& /*prefix*/, Tensors& /*tensors*/) const override {
    nlohmann::json json = {{"scaler", SaveScaler(scaler_)}, {"width", width_}};
    if (map_) json["map"] = SaveMapShape(*map_);
    return json;
  }

  [[nodiscard]] bool is_matrix() const override { return true; }
  void Annotate(ColumnInfo& info) const override { info.width = width_; }
  [[nodiscard]] const Scaler* scaler() const override { return &scaler_; }
  [[nodiscard]] MapShape map() const override { return map_.value_or(MapShape()); }

 private:
  std::size_t width_;
  Scaler scaler_;
  std::optional<MapShape> map_;
};

std::optional<ColumnInfo> DetectDense(ColumnEvidence& evidence) {
  const auto* dense = std::get_if<DenseColumn>(&evidence.column.cells);
  if (dense == nullptr) return std::nullopt;
  return ColumnInfo{"", ColumnKind::kDense, 0, Count(dense->width, "value") + " in each row"};
}

EncoderPtr FitDense(const TrainingColumn& data) {
  const auto& dense = std::get<DenseColumn>(data.column.cells);
  const std::size_t sampled = data.options.scale ? 1 + 16 * Scaler::kSampleSize / dense.width : 0;
  std::vector<WeightedValue> values;
  for (const std::size_t row : data.rows.Sample(sampled)) {
    for (const float value : std::span(dense.values).subspan(row * dense.width, dense.width)) {
      if (std::isfinite(value)) values.push_back({value, data.rows.Weight(row)});
    }
  }
  const Scaler scaler = values.empty() ? Scaler() : StandardScaler(values);
  return MakeDenseEncoder(dense.width, data.options.spec.centre ? scaler : scaler.Uncentred(),
                          dense.map);
}

EncoderPtr LoadDense(const SavedEncoder& saved) {
  const std::size_t width = saved.json.at("width");
  std::optional<MapShape> map;
  if (saved.json.contains("map")) map = LoadMapShape(saved.json["map"], UINT32_MAX);
  if (width == 0 || width > UINT32_MAX || (map && map->size() != width)) {
    Fail("a dense column has no valid width");
  }
  return MakeDenseEncoder(width, LoadScaler(saved.json.at("scaler")), map);
}

}  // namespace

extern const EncoderType kDenseType = {ColumnKind::kDense, "dense",  ReadMode::kInfer,
                                       DetectDense,        FitDense, LoadDense};

EncoderPtr MakeDenseEncoder(std::size_t width, const Scaler& scaler, std::optional<MapShape> map) {
  return std::make_shared<DenseEncoder>(width, scaler, map);
}

}  // namespace lamella
