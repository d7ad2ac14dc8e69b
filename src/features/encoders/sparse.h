#pragma once

// SparseEncoder encodes a column of index:value pairs, such as the rows of a LIBSVM file or of a
// SciPy sparse matrix. Each index that training saw gets an input. Values are only multiplied by a
// factor, as by scikit-learn's MaxAbsScaler, so that zeros stay zeros.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "features/encoders/column_encoder.h"
#include "features/encoders/registry.h"

namespace lamella {

extern const EncoderType kSparseType;

class SparseEncoder final : public ColumnEncoder {
 public:
  // The indices ascend, and each has a factor. Any further factors belong to spare inputs, which
  // all other indices share. `width` is that of the training matrix, if it had a fixed one.
  // `selected` says that feature selection dropped indices, so that an unknown one is no surprise.
  SparseEncoder(std::vector<std::uint32_t> indices, std::vector<float> factors,
                std::optional<std::size_t> width, bool selected = false);

  [[nodiscard]] const std::vector<std::uint32_t>& indices() const { return indices_; }
  [[nodiscard]] const std::vector<float>& factors() const { return factors_; }
  // Indices count from 1, unless training had the index 0.
  [[nodiscard]] std::uint32_t FirstIndex() const {
    return !indices_.empty() && indices_[0] == 0 ? 0 : 1;
  }

  void AddTo(InputShape& shape) const override { shape.sparse += factors_.size(); }
  void Encode(InputWriter& writer) const override;
  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override;
  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override;
  void RequestRawInput(const FeatureColumn& feature, RawColumns& raw) const override;
  void Lower(const FeatureColumn& feature, LoweredInputs& inputs) const override;
  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override;
  void Annotate(ColumnInfo& info) const override;
  [[nodiscard]] bool is_matrix() const override { return true; }
  [[nodiscard]] std::vector<Attribute> SplitIntoAttributes(
      const InputColumn& column) const override;
  [[nodiscard]] EncoderPtr Select(std::span<const std::uint32_t> indices) const override;

 private:
  // The input that an index goes to.
  struct Slot {
    std::uint32_t input = kNoCategory;
    float factor = 0;
  };

  [[nodiscard]] Slot SlotOf(std::uint32_t index) const;
  // Whether an index that has no input deserves a warning.
  [[nodiscard]] bool IsUnexpected(std::uint32_t index) const {
    return width_ ? index > *width_ : !selected_;
  }
  // Maps the entries of `rows` to inputs and scales them. Unexpected indices go to `unknown`.
  SparseColumn Transform(const SparseColumn& column, const Rows& rows, Strays& unknown) const;

  std::vector<std::uint32_t> indices_;
  std::vector<float> factors_;
  std::optional<std::size_t> width_;
  bool selected_;
  std::vector<Slot> low_slots_;  // by index, for the low ones; the others need a binary search
};

}  // namespace lamella
