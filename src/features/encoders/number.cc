#include "features/encoders/number.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/fail.h"
#include "data/parse/numbers.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/saving.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

// Scales a number. A missing value is imputed with the scaler's centre.
class NumberEncoder final : public ScalarEncoder {
 public:
  // `zero_or_one` says that training had no other values. Words for false and true then count too.
  NumberEncoder(Scaler scaler, bool zero_or_one, bool has_missing, std::string unit)
      : ScalarEncoder(has_missing, std::move(unit)), scaler_(scaler), zero_or_one_(zero_or_one) {}

  void AddTo(InputShape& shape) const override {
    if (missing_indicator()) shape.missing_indicators.push_back(shape.numbers);
    ++shape.numbers;
  }

  void EncodeNumbers(std::shared_ptr<const NumberColumn> numbers,
                     InputWriter& writer) const override {
    writer.AddNumbers(1, [&writer, cells = std::move(numbers), scale = scaler_,
                          usual = writer.usual_range()](std::size_t row, float* out) {
      const double value = cells->values[row];
      if (usual.Excludes(value)) writer.NoteExtremeValue();
      *out = scale(value);
    });
  }

  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    inputs.AddNumbers(inputs.raw.NumberOf(column), scaler_);
  }

  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t /*index*/) const override {
    return ScaledInput(column, 0, scaler_);
  }

  nlohmann::json Save(const std::string& /*prefix*/, Tensors& /*tensors*/) const override {
    return WithCommonFields({{"scaler", SaveScaler(scaler_)}, {"zero_or_one", zero_or_one_}});
  }

  [[nodiscard]] Scaler TypicalValues() const override { return scaler_; }
  [[nodiscard]] const Scaler* scaler() const override { return &scaler_; }
  [[nodiscard]] ReadMode read_mode() const override {
    return zero_or_one_ ? ReadMode::kZeroOrOne : ReadMode::kNumber;
  }

 private:
  Scaler scaler_;
  bool zero_or_one_;
};

// One-hot encodes the bin that a number falls in. Any missing indicator is one more, last, bin.
class BinsEncoder final : public ScalarEncoder {
 public:
  // The edges ascend, and a bin includes its upper edge.
  BinsEncoder(std::vector<double> edges, bool has_missing, std::string unit)
      : ScalarEncoder(has_missing, std::move(unit)), edges_(std::move(edges)) {}

  void AddTo(InputShape& shape) const override {
    shape.category_counts.push_back(edges_.size() + (missing_indicator() ? 2 : 1));
  }

  void EncodeNumbers(std::shared_ptr<const NumberColumn> numbers,
                     InputWriter& writer) const override {
    const ValueRange usual = writer.usual_range();
    writer.AddCategory([&](std::size_t row) -> std::uint32_t {
      const double value = numbers->values[row];
      if (usual.Excludes(value)) writer.NoteExtremeValue();
      if (!std::isfinite(value)) return missing_indicator() ? edges_.size() + 1 : kNoCategory;
      return std::ranges::lower_bound(edges_, value) - edges_.begin();
    });
  }

  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    const ops::Value x = inputs.raw.NumberOf(column);
    const ops::Value bin = edges_.empty() ? Gather(x, {-1}) : Sum(Less(edges_, x));
    inputs.codes.push_back(ops::Select(
        IsFinite(x), bin, missing_indicator() ? static_cast<double>(edges_.size() + 1) : -1));
  }

  [[nodiscard]] InputInfo DescribeInput(const std::string& column, std::size_t bin) const override {
    if (bin > edges_.size()) return {column + " is missing"};
    if (edges_.empty()) return {column + " is present"};
    if (bin == 0) return {fmt::format("{} <= {:g}", column, edges_[0])};
    if (bin == edges_.size()) return {fmt::format("{} > {:g}", column, edges_.back())};
    return {fmt::format("{:g} < {} <= {:g}", edges_[bin - 1], column, edges_[bin])};
  }

  nlohmann::json Save(const std::string& /*prefix*/, Tensors& /*tensors*/) const override {
    return WithCommonFields({{"edges", edges_}});
  }

  [[nodiscard]] Scaler TypicalValues() const override { return {edges_.empty() ? 0 : edges_[0]}; }

 private:
  std::vector<double> edges_;
};

// Up to ten distinct values get a bin each. More are cut at their deciles.
std::shared_ptr<const ScalarEncoder> FitBins(const NumberColumn& column, const Rows& rows,
                                             bool has_missing) {
  constexpr std::size_t kMostBins = 10;
  std::map<double, double> weights;
  const std::vector<WeightedValue> values =
      FiniteValues(column.values, rows.Sample(Scaler::kSampleSize));
  for (const auto& [value, weight] : values) weights[value] += weight;
  const double total = TotalWeight(values);
  if (std::ranges::all_of(weights,
                          [](const auto& item) { return item.first == 0 || item.first == 1; })) {
    return std::make_shared<NumberEncoder>(Scaler(), true, has_missing, column.unit);
  }
  std::vector<double> edges;
  const auto bin_at = [&](double weight) { return std::floor(weight / total * kMostBins); };
  double below = 0;
  for (auto item = weights.begin(); std::next(item) != weights.end(); below += item++->second) {
    if (weights.size() > kMostBins && bin_at(below + item->second) == bin_at(below)) continue;
    edges.push_back(std::midpoint(item->first, std::next(item)->first));
  }
  return std::make_shared<BinsEncoder>(std::move(edges), has_missing, column.unit);
}

Scaler FitScaler(const NumberColumn& column, const Rows& rows, bool linear) {
  std::vector<WeightedValue> values = FiniteValues(column.values, rows.Sample(Scaler::kSampleSize));
  // A sample can miss all the variation in a mostly empty or mostly constant column.
  const auto differs = [&](const WeightedValue& item) { return item.value != values[0].value; };
  if (std::ranges::none_of(values, differs)) values = FiniteValues(column.values, rows);
  return linear ? StandardScaler(values) : RobustScaler(values);
}

std::optional<ColumnInfo> DetectNumbers(ColumnEvidence& evidence) {
  if (!evidence.numbers) return std::nullopt;
  const NumberColumn& numbers = *evidence.numbers;
  const auto& [range, missing] = evidence.number_stats;
  if (!evidence.declared && HasSerialNumbers(evidence)) {
    return ColumnInfo{"", ColumnKind::kId, missing, "serial numbers"};
  }
  const std::string unit = numbers.unit.empty() || numbers.unit == "%" ? "" : " " + numbers.unit;
  return ColumnInfo{"", ColumnKind::kNumber, missing,
                    fmt::format("{:.7g} to {:.7g}{}", range.low, range.high, unit)};
}

EncoderPtr FitNumbers(const TrainingColumn& data) {
  return ScalarEncoder::Fit(*AsNumbers(data.table, data.column), data.rows, data.has_missing,
                            data.options);
}

EncoderPtr LoadNumbers(const SavedEncoder& saved) { return ScalarEncoder::Load(saved.json); }

}  // namespace

extern const EncoderType kNumberType = {ColumnKind::kNumber, "number",   ReadMode::kNumber,
                                        DetectNumbers,       FitNumbers, LoadNumbers};

std::shared_ptr<const ScalarEncoder> ScalarEncoder::Fit(const NumberColumn& numbers,
                                                        const Rows& rows, bool has_missing,
                                                        const EncoderOptions& options) {
  if (options.spec.numbers == NumberEncoding::kBinned) return FitBins(numbers, rows, has_missing);
  const bool zero_or_one = std::ranges::all_of(rows, [&](std::size_t row) {
    const double value = numbers.values[row];
    return value == 0 || value == 1 || std::isnan(value);
  });
  const Scaler fitted =
      options.scale ? FitScaler(numbers, rows, options.spec.numbers == NumberEncoding::kAffine)
                    : Scaler();
  return std::make_shared<NumberEncoder>(options.spec.centre ? fitted : fitted.Uncentred(),
                                         zero_or_one, has_missing, numbers.unit);
}

std::shared_ptr<const ScalarEncoder> ScalarEncoder::Load(const nlohmann::json& json) {
  const bool has_missing = json.at("flag_gaps");
  const std::string unit = json.value("unit", "");
  if (!json.contains("edges")) {
    return std::make_shared<NumberEncoder>(LoadScaler(json.at("scaler")),
                                           json.at("zero_or_one").get<bool>(), has_missing, unit);
  }
  std::vector<double> edges = json.at("edges");
  if (!std::ranges::is_sorted(edges)) Fail("its bins are out of order");
  return std::make_shared<BinsEncoder>(std::move(edges), has_missing, unit);
}

std::shared_ptr<const NumberColumn> ScalarEncoder::ReadNumbers(
    const Table& table, const Column& column, std::span<const std::string> missing) const {
  return AsNumbers(table, column, missing, read_mode() == ReadMode::kZeroOrOne, unit_);
}

nlohmann::json ScalarEncoder::WithCommonFields(nlohmann::json json) const {
  json["flag_gaps"] = missing_indicator_;
  if (!unit_.empty()) json["unit"] = unit_;
  return json;
}

void ScalarEncoder::Encode(InputWriter& writer) const {
  auto numbers = ReadNumbers(writer.table, writer.column(), writer.missing);
  writer.Warn(kUpperBound, numbers->bounds);
  writer.WarnUnparsed(kNotANumber, numbers->strays, "numbers");
  writer.WatchRange(numbers);
  EncodeNumbers(std::move(numbers), writer);
}

}  // namespace lamella
