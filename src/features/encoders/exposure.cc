#include "features/encoders/exposure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

constexpr CellProblem kNoExposure = {0, "no-exposure", "a missing exposure",
                                     "taken as an exposure of 1"};

// Divides an exposure by the mean in training, so that a typical row has an offset of zero.
class ExposureEncoder final : public ColumnEncoder {
 public:
  ExposureEncoder(double mean, std::string unit) : mean_(mean), unit_(std::move(unit)) {}

  [[nodiscard]] double mean() const { return mean_; }

  void AddTo(InputShape& /*shape*/) const override {}

  void Encode(InputWriter& writer) const override {
    const auto numbers = ReadNumbers(writer.table, writer.column(), writer.missing);
    writer.Warn(kUpperBound, numbers->bounds);
    writer.WarnUnparsed(kNotANumber, numbers->strays, "numbers");
    Strays absent;
    writer.SetExposures([&](std::size_t row) {
      double value = numbers->values[row];
      if (!std::isfinite(value)) {
        absent.Add(row, NumberToString(std::exchange(value, 1)));
      } else if (value < 0) {
        throw BadRow(writer.table, row,
                     "the exposure in column {} is {}, but it cannot be negative; mend the cell",
                     Quoted(writer.column().name), NumberToString(value));
      }
      return static_cast<float>(std::min<double>(value / mean_, FLT_MAX));
    });
    writer.Warn(kNoExposure, absent);
  }

  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t /*index*/) const override {
    return {column};
  }

  nlohmann::json Save(const std::string& /*prefix*/, Tensors& /*tensors*/) const override {
    nlohmann::json json = {{"mean", mean_}};
    if (!unit_.empty()) json["unit"] = unit_;
    return json;
  }

  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    raw.RequestNumber(column, *this, RawColumns::Form::kNumber);
  }

  // An export cannot raise an error, so a negative exposure gives NaN.
  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    const ops::Value cell = inputs.raw.NumberOf(column);
    const ops::Value scaled = Min(ops::Select(IsFinite(cell), cell, 1.0) / mean_, double{FLT_MAX});
    inputs.exposure = Cast(ops::Select(Less(scaled, 0.0), double{NAN}, scaled), ops::Type::kFloat);
  }

  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& /*maker*/) const override {
    constexpr std::array<double, SelfTestCells::kRows> kFactors = {1, 0.25, 2, NAN};
    NumberColumn cells;
    for (const double factor : kFactors) cells.values.push_back(factor * mean_);
    return cells;
  }

  [[nodiscard]] ReadMode read_mode() const override { return ReadMode::kNumber; }
  [[nodiscard]] bool has_distribution() const override { return true; }
  [[nodiscard]] bool is_exposure() const override { return true; }

  [[nodiscard]] std::shared_ptr<const NumberColumn> ReadNumbers(
      const Table& table, const Column& column,
      std::span<const std::string> missing) const override {
    return AsNumbers(table, column, missing, false, unit_);
  }

 private:
  double mean_;
  std::string unit_;  // the numbers' unit in training, such as h
};

// Only --exposure makes a column an exposure.
std::optional<ColumnInfo> DetectExposure(ColumnEvidence& evidence) {
  if (!evidence.declared) return std::nullopt;
  const auto& [range, missing] = evidence.number_stats;
  return ColumnInfo{"", ColumnKind::kExposure, missing,
                    fmt::format("{:.7g} to {:.7g}", range.low, range.high)};
}

// A model without an intercept takes the exposures as they are, since dividing them by their mean
// would bring an intercept back.
EncoderPtr FitExposure(const TrainingColumn& data) {
  RequireExposures(data.table, data.column.name, data.rows);
  const auto numbers = AsNumbers(data.table, data.column);
  const std::vector<WeightedValue> values = FiniteValues(numbers->values, data.rows);
  const double total = TotalWeight(values);
  double mean = 0;
  for (const auto& [value, weight] : values) mean += value * (weight / total);
  return std::make_shared<ExposureEncoder>(mean > 0 && data.options.spec.centre ? mean : 1,
                                           numbers->unit);
}

EncoderPtr LoadExposure(const SavedEncoder& saved) {
  const double mean = saved.json.at("mean");
  if (!std::isfinite(mean) || mean <= 0) Fail("its mean exposure is not above zero");
  return std::make_shared<ExposureEncoder>(mean, saved.json.value("unit", ""));
}

}  // namespace

extern const EncoderType kExposureType = {ColumnKind::kExposure, "exposure",  ReadMode::kNumber,
                                          DetectExposure,        FitExposure, LoadExposure};

void RequireExposures(const Table& table, const std::string& column, const Rows& rows) {
  const auto numbers = AsNumbers(table, RequireColumn(table, column, "which is the exposure"));
  for (const std::size_t row : rows) {
    const double value = numbers->values[row];
    if (std::isfinite(value) && value > 0) continue;
    throw BadRow(table, row,
                 "the exposure in column {} is {}, but training needs a number above 0; mend the "
                 "cell, or remove the row",
                 Quoted(column), std::isnan(value) ? "missing or a word" : NumberToString(value));
  }
}

std::vector<float> EncodeExposures(const InputEncoder& encoder, const Table& table,
                                   const Rows& rows, std::span<const std::string> missing) {
  const FeatureColumn* exposure = encoder.Exposure();
  if (exposure == nullptr) return {};
  const Control one_thread{.threads = 1};
  ThreadPool alone(one_thread);
  const InputEncoder only{{*exposure}};
  return only.Encode(table, rows, missing, alone, EncodingWarnings::Discard()).exposures;
}

double ExposureScale(const InputEncoder& encoder) {
  return dynamic_cast<const ExposureEncoder&>(*encoder.Exposure()->encoder).mean();
}

}  // namespace lamella
