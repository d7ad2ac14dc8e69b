#pragma once

// A ScalarEncoder encodes a column with one number in each cell. It has two implementations, in
// number.cc. NumberEncoder scales the number, and BinsEncoder cuts it into one-hot bins, for
// learners that need binary inputs.

#include <memory>
#include <span>
#include <string>
#include <utility>

#include "features/encoders/column_encoder.h"
#include "features/encoders/registry.h"
#include "features/export/lowering.h"

namespace lamella {

// The encoder of dates also uses a ScalarEncoder, for the timestamp.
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
  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    raw.RequestNumber(column, *this, RawColumns::Form::kNumber);
  }
  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override {
    return maker.Numbers(TypicalValues());
  }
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
  std::string unit_;  // the numbers' unit in training, such as kg
};

}  // namespace lamella
