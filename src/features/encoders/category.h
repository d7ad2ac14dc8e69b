#pragma once

// CategoryEncoder one-hot encodes a column of words or codes. A category that training did not see
// activates no input, unless the encoder has spare inputs, which such categories share by hash.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "features/categories/matcher.h"
#include "features/encoders/column_encoder.h"
#include "features/encoders/registry.h"

namespace lamella {

extern const EncoderType kCategoryType;

class CategoryEncoder final : public ColumnEncoder {
 public:
  // `categories` are ordered by falling frequency. `missing_code` is the category that stands for
  // any other spelling of a missing value, or kNoCategory. With `exact`, spellings that differ in
  // case or padding stay apart.
  CategoryEncoder(std::vector<std::string> categories, std::uint32_t missing_code,
                  std::size_t spare, bool exact);

  // A copy that has a category for missing values, even if training saw none.
  [[nodiscard]] EncoderPtr WithMissingCategory() const;

  // As RequestRawInput, but reading the cells of `column`, of which `feature` may be a lagged copy.
  void RequestWords(const std::string& column, const FeatureColumn& feature, RawColumns& raw) const;

  void AddTo(InputShape& shape) const override { shape.category_counts.push_back(width()); }
  void Encode(InputWriter& writer) const override;
  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override;
  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override;
  void RequestRawInput(const FeatureColumn& feature, RawColumns& raw) const override {
    RequestWords(feature.column, feature, raw);
  }
  void Lower(const FeatureColumn& feature, LoweredInputs& inputs) const override;
  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override;
  [[nodiscard]] std::optional<ColumnDistribution> DistributionOf(
      const FeatureColumn& feature, const Table& table, const Rows& rows,
      std::span<const std::string> missing) const override;
  [[nodiscard]] std::span<const std::string> categories() const override { return categories_; }
  [[nodiscard]] bool has_distribution() const override { return true; }

 private:
  [[nodiscard]] std::size_t width() const { return categories_.size() + spare_; }

  // The input that each spelling activates, or kNoCategory. Both `style` and `missing` list
  // spellings of a missing value.
  [[nodiscard]] std::vector<std::uint32_t> CodesOf(const Dictionary& spellings,
                                                   const NumberStyle& style,
                                                   std::span<const std::string> missing) const;

  std::vector<std::string> categories_;
  std::uint32_t missing_code_;
  std::size_t spare_;
  CategoryMatcher matcher_;
};

}  // namespace lamella
