#include "features/encoders/dense.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/export/self_test_cells.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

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
  return std::make_shared<DenseEncoder>(
      dense.width, data.options.spec.centre ? scaler : scaler.Uncentred(), dense.map);
}

EncoderPtr LoadDense(const SavedEncoder& saved) {
  const std::size_t width = saved.json.at("width");
  std::optional<MapShape> map;
  if (saved.json.contains("map")) map = LoadMapShape(saved.json["map"], UINT32_MAX);
  if (width == 0 || width > UINT32_MAX || (map && map->size() != width)) {
    Fail("a dense column has no valid width");
  }
  return std::make_shared<DenseEncoder>(width, LoadScaler(saved.json.at("scaler")), map);
}

}  // namespace

const EncoderType kDenseType = {ColumnKind::kDense, "dense",  ReadMode::kInfer,
                                DetectDense,        FitDense, LoadDense};

void DenseEncoder::AddTo(InputShape& shape) const {
  shape.numbers += width_;
  shape.pixels = true;
}

void DenseEncoder::Encode(InputWriter& writer) const {
  const auto* dense = std::get_if<DenseColumn>(&writer.column().cells);
  if (dense == nullptr || dense->width != width_) {
    Fail("{}: the model takes {} values in each row of {}, and this has {}",
         writer.table().source().name, width_, Quoted(writer.column().name),
         dense == nullptr ? 1 : dense->width);
  }
  writer.AddNumbers(width_, [dense, scale = scaler_](std::size_t row, float* out) {
    const float* values = &dense->values[row * dense->width];
    std::transform(values, values + dense->width, out, scale);
  });
}

void DenseEncoder::RequestRawInput(const FeatureColumn& feature, RawColumns& raw) const {
  raw.RequestMatrix(feature.column, 1, 1 + width_);
}

void DenseEncoder::Lower(const FeatureColumn& feature, LoweredInputs& inputs) const {
  inputs.AddNumbers(inputs.raw().MatrixOf(feature.column).values, scaler_);
}

ColumnCells DenseEncoder::MakeSelfTestCells(const SelfTestCells& /*maker*/) const {
  DenseColumn dense{width_, std::vector<float>(SelfTestCells::kRows * width_)};
  for (std::size_t at = 0; at < dense.values.size(); ++at) {
    dense.values[at] = static_cast<float>(SelfTestCells::Number(scaler_, at / width_, 1 + 2 * at));
  }
  return dense;
}

InputInfo DenseEncoder::DescribeInput(const std::string& column, std::size_t index) const {
  return ScaledInput(fmt::format("{}[{}]", column, index), index, scaler_);
}

std::vector<Attribute> DenseEncoder::SplitIntoAttributes(const InputColumn& column) const {
  std::vector<Attribute> attributes(width_);
  for (std::uint32_t i = 0; i < width_; ++i) {
    attributes[i] = {column.name, i, {column.numbers.begin + i, column.numbers.begin + i + 1}};
  }
  return attributes;
}

nlohmann::json DenseEncoder::Save(const std::string& /*prefix*/, Tensors& /*tensors*/) const {
  nlohmann::json json = {{"scaler", SaveScaler(scaler_)}, {"width", width_}};
  if (map_) json["map"] = SaveMapShape(*map_);
  return json;
}

}  // namespace lamella
