#pragma once

// Encoders for a column with one number in each cell. NumberEncoder scales the number. BinsEncoder
// cuts it into one-hot bins, for learners that need binary inputs.

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "features/encoders/column_encoder.h"
#include "features/encoders/registry.h"

namespace lamella {

extern const EncoderType kNumberType;

// What the two encoders share. The encoder of dates uses one of them for the timestamp.
class ScalarEncoder : public ColumnEncoder {
 public:
  // Returns a BinsEncoder if the options ask for binary inputs and the numbers are not already 0 or
  // 1, and otherwise a NumberEncoder.
  static std::shared_ptr<const ScalarEncoder> Fit(const NumberColumn& numbers, const Rows& rows,
                                                  bool has_missing, const EncoderOptions& options);
  static std::shared_ptr<const ScalarEncoder> Load(const nlohmann::json& json);

  // Whether a missing value has an input of its own, which it does if training had any.
  [[nodiscard]] bool missing_indicator() const { return missing_indicator_; }

  // Encodes cells that have been parsed.
  virtual void EncodeNumbers(std::shared_ptr<const NumberColumn> numbers,
                             InputWriter& writer) const = 0;
  // The centre and the spread of typical values.
  [[nodiscard]] virtual Scaler TypicalValues() const = 0;

  void Encode(InputWriter& writer) const override;
  void RequestRawInput(const FeatureColumn& feature, RawColumns& raw) const override;
  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override;
  [[nodiscard]] std::shared_ptr<const NumberColumn> ReadNumbers(
      const Table& table, const Column& column,
      std::span<const std::string> missing) const override;
  [[nodiscard]] ReadMode read_mode() const override { return ReadMode::kNumber; }
  [[nodiscard]] bool has_range() const override { return true; }
  [[nodiscard]] bool has_distribution() const override { return true; }

 protected:
  ScalarEncoder(bool missing_indicator, std::string unit)
      : missing_indicator_(missing_indicator), unit_(std::move(unit)) {}

  // Adds this class's own fields to an entry of the model file.
  [[nodiscard]] nlohmann::json WithCommonFields(nlohmann::json json) const;

 private:
  bool missing_indicator_;
  std::string unit_;  // that the numbers had in training, such as kg
};

// Scales a number. A missing value is imputed with the scaler's centre.
class NumberEncoder final : public ScalarEncoder {
 public:
  // `zero_or_one` says that training had no other values. Words for false and true then count too.
  explicit NumberEncoder(Scaler scaler = {}, bool zero_or_one = false, bool has_missing = false,
                         std::string unit = "")
      : ScalarEncoder(has_missing, std::move(unit)), scaler_(scaler), zero_or_one_(zero_or_one) {}

  void AddTo(InputShape& shape) const override;
  void EncodeNumbers(std::shared_ptr<const NumberColumn> numbers,
                     InputWriter& writer) const override;
  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override;
  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override;
  void Lower(const FeatureColumn& feature, LoweredInputs& inputs) const override;
  [[nodiscard]] Scaler TypicalValues() const override { return scaler_; }
  [[nodiscard]] const Scaler* scaler() const override { return &scaler_; }
  [[nodiscard]] ReadMode read_mode() const override {
    return zero_or_one_ ? ReadMode::kZeroOrOne : ReadMode::kNumber;
  }

 private:
  Scaler scaler_;
  bool zero_or_one_;
};

// The finite values of `rows`, with the rows' weights.
std::vector<WeightedValue> FiniteValues(const NumberColumn& column, const Rows& rows);

}  // namespace lamella
