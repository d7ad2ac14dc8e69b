#pragma once

// DenseEncoder encodes a column that has a fixed-width vector in each cell, such as the pixels of
// an IDX file. All the values share a unit, so one scaler serves them all.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "features/encoders/column_encoder.h"
#include "features/encoders/registry.h"

namespace lamella {

extern const EncoderType kDenseType;

class DenseEncoder final : public ColumnEncoder {
 public:
  // `map` is the shape of the image that the values make up, if they make up one.
  DenseEncoder(std::size_t width, Scaler scaler, std::optional<MapShape> map)
      : width_(width), scaler_(scaler), map_(map) {}

  [[nodiscard]] std::size_t width() const { return width_; }

  void AddTo(InputShape& shape) const override;
  void Encode(InputWriter& writer) const override;
  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override;
  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override;
  void RequestRawInput(const FeatureColumn& feature, RawColumns& raw) const override;
  void Lower(const FeatureColumn& feature, LoweredInputs& inputs) const override;
  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override;
  [[nodiscard]] std::vector<Attribute> SplitIntoAttributes(
      const InputColumn& column) const override;
  [[nodiscard]] bool is_matrix() const override { return true; }
  void Annotate(ColumnInfo& info) const override { info.width = width_; }
  [[nodiscard]] const Scaler* scaler() const override { return &scaler_; }
  [[nodiscard]] MapShape map() const override { return map_.value_or(MapShape()); }

 private:
  std::size_t width_;
  Scaler scaler_;
  std::optional<MapShape> map_;
};

}  // namespace lamella
