// The encoder of a column of dates or times of day. The timestamp is encoded as a number, and its
// month, weekday and hour are one-hot encoded if the training rows cover those cycles.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "data/parse/dates.h"
#include "data/parse/numbers.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/number.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"
#include "features/temporal/calendar.h"

namespace lamella {
namespace {

constexpr CellProblem kNotADate = {2, "not-a-date", "no date or time", "taken as missing values"};

class DateEncoder final : public ColumnEncoder {
 public:
  DateEncoder(DateForm form, std::shared_ptr<const ScalarEncoder> timestamp,
              std::vector<Cycle> cycles)
      : form_(form), timestamp_(std::move(timestamp)), cycles_(std::move(cycles)) {}

  void AddTo(InputShape& shape) const override {
    timestamp_->AddTo(shape);
    for (const Cycle cycle : cycles_) shape.category_counts.push_back(InfoOf(cycle).steps);
  }

  [[nodiscard]] std::shared_ptr<const NumberColumn> ReadNumbers(
      const Table& table, const Column& column,
      std::span<const std::string> missing) const override {
    return std::make_shared<NumberColumn>(ReadDates(table, column, form_, missing));
  }

  // Dates have no training range, since later rows are expected to have later dates.
  void Encode(InputWriter& writer) const override {
    const auto dates = ReadNumbers(writer.table, writer.column(), writer.missing);
    writer.WarnUnparsed(kNotADate, dates->strays, "dates or times");
    timestamp_->EncodeNumbers(dates, writer);
    for (const Cycle cycle : cycles_) {
      writer.AddCategory([&](std::size_t row) {
        return std::isnan(dates->values[row]) ? kNoCategory : StepIn(cycle, dates->values[row]);
      });
    }
  }

  [[nodiscard]] const Scaler* axis_scaler() const override { return timestamp_->scaler(); }

  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    raw.RequestNumber(column, *this, RawColumns::Form::kSeconds);
  }

  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    timestamp_->Lower(column, inputs);
    for (const Cycle cycle : cycles_) {
      inputs.codes.push_back(LowerStepIn(cycle, inputs.raw.NumberOf(column)));
    }
  }

  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override {
    return TextColumn::Of(SelfTestCells::kRows, [&](std::size_t row) {
      const double time = SelfTestCells::Number(timestamp_->TypicalValues(), row, maker.position);
      return std::isnan(time) ? "" : FormatTimestamp(time, form_.has_dates);
    });
  }

  // The inputs are the timestamp or its bins, and then the cycles. Months and weekdays
  // count from 1.
  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override {
    InputShape own;
    timestamp_->AddTo(own);
    if (index < own.numbers) return {column};
    const std::size_t first_step = own.numbers > 0 ? own.numbers : own.category_counts[0];
    if (index + 1 == first_step && timestamp_->missing_indicator()) return {column + " is missing"};
    if (index < first_step) return {fmt::format("{} in period {}", column, index + 1)};
    std::size_t step = index - first_step;
    auto cycle = cycles_.begin();
    while (step >= InfoOf(*cycle).steps) step -= InfoOf(*cycle++).steps;
    return {fmt::format("{} {}={}", column, InfoOf(*cycle).name,
                        *cycle == Cycle::kHour ? step : step + 1)};
  }

  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override {
    nlohmann::json json = timestamp_->Save(prefix, tensors);
    json["order"] = nullptr;
    for (const auto& [name, order] : kDateOrders) {
      if (form_.order == order) json["order"] = name;
    }
    json["has_dates"] = form_.has_dates;
    if (form_.ranges_as_offsets) json["ranges_as_offsets"] = true;
    json["cycles"] = nlohmann::json::array();
    for (const Cycle cycle : cycles_) json["cycles"].push_back(InfoOf(cycle).name);
    return json;
  }

  [[nodiscard]] const DateForm* date_form() const override { return &form_; }
  [[nodiscard]] bool has_distribution() const override { return true; }

 private:
  DateForm form_;
  std::shared_ptr<const ScalarEncoder> timestamp_;
  std::vector<Cycle> cycles_;
};

// Whether every number is a date without separators, such as 20240131.
bool IsCompactDates(const NumberColumn& column, const ValueRange& range) {
  if (range.low < 1900'01'01 || range.high > 2100'12'31) return false;
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    const double value = column.values[row];
    if (!std::isnan(value) && !ParseTimestamp(NumberToString(value), DateOrder::kYearFirst)) {
      return false;
    }
  }
  return true;
}

bool HoldsDates(const ColumnEvidence& evidence) {
  if (evidence.numbers) return IsCompactDates(*evidence.numbers, evidence.number_stats.range);
  return evidence.text && VoteOfDates(*evidence.text, evidence.style(), evidence.counts);
}

std::optional<ColumnInfo> DetectDates(ColumnEvidence& evidence) {
  if (!evidence.declared && !HoldsDates(evidence)) return std::nullopt;
  const DateForm form = InferDateForm(evidence.table, evidence.column);
  ColumnStats stats;
  stats.Add(ReadDates(evidence.table, evidence.column, form), evidence.rows.indices);
  if (std::optional<ColumnInfo> info = IfEmptyOrConstant(stats)) return info;
  return ColumnInfo{"", ColumnKind::kDate, stats.missing,
                    fmt::format("{} to {}", FormatTimestamp(stats.range.low, form.has_dates),
                                FormatTimestamp(stats.range.high, form.has_dates))};
}

// A cycle is encoded only if the training rows span it and differ in it. Otherwise it could say
// nothing about later rows. The timestamp is always standardised, whatever the options say.
EncoderPtr FitDates(const TrainingColumn& data) {
  const DateForm form = InferDateForm(data.table, data.column);
  const NumberColumn dates = ReadDates(data.table, data.column, form);
  const std::vector<WeightedValue> values = FiniteValues(dates.values, data.rows);
  const auto extremes = std::ranges::minmax(values, {}, &WeightedValue::value);
  std::vector<Cycle> cycles;
  for (const Cycle cycle : {Cycle::kMonth, Cycle::kWeekday, Cycle::kHour}) {
    const bool spans = form.has_dates
                           ? extremes.max.value - extremes.min.value >= InfoOf(cycle).seconds
                           : cycle == Cycle::kHour;
    const auto differs = [&](const WeightedValue& item) {
      return StepIn(cycle, item.value) != StepIn(cycle, values[0].value);
    };
    if (spans && std::ranges::any_of(values, differs)) cycles.push_back(cycle);
  }
  const EncoderOptions options{.spec = {.numbers = data.options.spec.numbers}};
  return std::make_shared<DateEncoder>(
      form, ScalarEncoder::Fit(dates, data.rows, data.has_missing, options), std::move(cycles));
}

EncoderPtr LoadDates(const SavedEncoder& saved) {
  const nlohmann::json& json = saved.json;
  DateForm form{.has_dates = json.at("has_dates"),
                .ranges_as_offsets = json.value("ranges_as_offsets", false)};
  for (const auto& [name, order] : kDateOrders) {
    if (json.at("order") == name) form.order = order;
  }
  if (!form.order && !json.at("order").is_null()) Fail("its dates have an unknown order");
  std::vector<Cycle> cycles;
  for (const nlohmann::json& name : json.at("cycles")) {
    const auto* const found = std::ranges::find(kCycles, name.get<std::string>(), &CycleInfo::name);
    if (found == kCycles.end()) Fail("its dates have an unknown cycle");
    cycles.push_back(static_cast<Cycle>(found - kCycles.begin()));
  }
  return std::make_shared<DateEncoder>(form, ScalarEncoder::Load(json), std::move(cycles));
}

}  // namespace

extern const EncoderType kDateType = {ColumnKind::kDate, "date",   ReadMode::kText,
                                      DetectDates,       FitDates, LoadDates};

}  // namespace lamella
