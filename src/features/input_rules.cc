// Fits the rule for each kind of input column.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/strings.h"
#include "data/parse/numbers.h"
#include "features/categories/spellings.h"
#include "features/input_encoder.h"

namespace lamella {
namespace {

// Values enough to fix a centre and a spread.
constexpr std::size_t kSampleSize = 1 << 16;

std::vector<WeightedValue> FiniteValues(const NumberColumn& column, const Rows& rows) {
  std::vector<WeightedValue> values;
  values.reserve(rows.size());
  for (const std::size_t row : rows) {
    if (std::isfinite(column.values[row])) values.push_back({column.values[row], rows.Weight(row)});
  }
  return values;
}

NumberEncoder FitNumber(const NumberColumn& column, const Rows& rows, bool has_gaps, bool scale,
                        bool linear) {
  const bool zero_or_one = std::ranges::all_of(rows, [&](std::size_t row) {
    const double value = column.values[row];
    return value == 0 || value == 1 || std::isnan(value);
  });
  if (!scale) return {Scaler(), has_gaps, zero_or_one};
  std::vector<WeightedValue> values = FiniteValues(column, rows.Sample(kSampleSize));
  // A sample can miss all that a mostly empty or mostly constant column has to show.
  const auto differs = [&](const WeightedValue& item) { return item.value != values[0].value; };
  if (std::ranges::none_of(values, differs)) values = FiniteValues(column, rows);
  return {linear ? StandardScaler(values) : RobustScaler(values), has_gaps, zero_or_one};
}

CategoryEncoder FitCategory(const TextColumn& column, const Habits& habits, const Rows& rows,
                            std::size_t most) {
  std::vector<double> weights(column.levels.size());
  for (const std::size_t row : rows) weights[column.codes[row]] += rows.Weight(row);
  std::vector<Level> ranked = MergeSpellings(column.levels, weights, habits.merge_spellings);
  ranked.resize(std::min(ranked.size(), most));

  CategoryEncoder rule{.matcher = CategoryMatcher(!habits.merge_spellings)};
  for (const auto& [level, weight, variants] : ranked) {
    if (rule.missing_code == kNoCategory && IsMissingValue(level, habits.style.missing)) {
      rule.missing_code = static_cast<std::uint32_t>(rule.levels.size());
    }
    rule.levels.push_back(level);
  }
  return rule;
}

DenseEncoder FitDense(const DenseColumn& column, const Rows& rows, bool scale) {
  std::vector<WeightedValue> values;
  for (const std::size_t row : rows.Sample(scale ? 1 + 16 * kSampleSize / column.width : 0)) {
    for (const float value : std::span(column.values).subspan(row * column.width, column.width)) {
      if (std::isfinite(value)) values.push_back({value, rows.Weight(row)});
    }
  }
  return {column.width, values.empty() ? Scaler() : StandardScaler(values), column.map};
}

template <class Rule>
Rule CentredAs(const EncoderOptions& needs, Rule rule) {
  if (!needs.spec.centre) rule.scaler = rule.scaler.Uncentred();
  return rule;
}

// A few values get a bin each. Many are cut into tenths.
std::variant<NumberEncoder, BinsEncoder> FitBinary(const NumberColumn& column, const Rows& rows,
                                                   bool has_gaps) {
  constexpr std::size_t kMostBins = 10;
  std::map<double, double> weights;
  double total = 0;
  for (const auto& [value, weight] : FiniteValues(column, rows.Sample(kSampleSize))) {
    weights[value] += weight;
    total += weight;
  }
  if (std::ranges::all_of(weights,
                          [](const auto& item) { return item.first == 0 || item.first == 1; })) {
    return NumberEncoder{Scaler(), has_gaps, true};
  }
  BinsEncoder rule{.missing_indicator = has_gaps};
  const auto bin_at = [&](double weight) { return std::floor(weight / total * kMostBins); };
  double below = 0;
  for (auto item = weights.begin(); std::next(item) != weights.end(); below += item++->second) {
    if (weights.size() > kMostBins && bin_at(below + item->second) == bin_at(below)) continue;
    rule.edges.push_back(std::midpoint(item->first, std::next(item)->first));
  }
  return rule;
}

FeatureColumn FitNumbers(const std::string& name, const NumberColumn& numbers, const Rows& rows,
                         bool has_gaps, const EncoderOptions& needs) {
  FeatureColumn input{.column = name, .unit = numbers.unit};
  if (needs.spec.numbers == NumberEncoding::kBinned) {
    std::visit([&](const auto& rule) { input.rule = rule; }, FitBinary(numbers, rows, has_gaps));
  } else {
    input.rule = CentredAs(needs, FitNumber(numbers, rows, has_gaps, needs.scale,
                                            needs.spec.numbers == NumberEncoding::kAffine));
  }
  return input;
}

// A cycle counts if the rows differ in it, and span it. Otherwise it could not tell of later rows.
DateEncoder FitDate(const Table& table, const Column& column, const Rows& rows, bool has_gaps,
                    const EncoderOptions& needs) {
  DateEncoder rule{FormOfDates(table, column)};
  const NumberColumn dates = ReadDates(table, column, rule.form);
  rule.moment =
      needs.spec.numbers == NumberEncoding::kBinned
          ? FitBinary(dates, rows, has_gaps)
          : FitNumber(dates, rows, has_gaps, true, needs.spec.numbers == NumberEncoding::kAffine);
  const std::vector<WeightedValue> values = FiniteValues(dates, rows);
  const auto extremes = std::ranges::minmax(values, {}, &WeightedValue::value);
  for (const Cycle cycle : {Cycle::kMonth, Cycle::kWeekday, Cycle::kHour}) {
    const bool spans = rule.form.has_dates
                           ? extremes.max.value - extremes.min.value >= InfoOf(cycle).seconds
                           : cycle == Cycle::kHour;
    const auto differs = [&](const WeightedValue& item) {
      return StepIn(cycle, item.value) != StepIn(cycle, values[0].value);
    };
    if (spans && std::ranges::any_of(values, differs)) rule.cycles.push_back(cycle);
  }
  return rule;
}

}  // namespace

FeatureColumn FitFeatureColumn(const Table& table, const Column& column, const ColumnInfo& info,
                               const Rows& rows, const EncoderOptions& needs) {
  switch (info.kind) {
    case ColumnKind::kNumber:
      return FitNumbers(column.name, *AsNumbers(table, column), rows, info.gaps > 0, needs);
    case ColumnKind::kDate:
      return {column.name, FitDate(table, column, rows, info.gaps > 0, needs)};
    case ColumnKind::kSymbols:
      return {column.name,
              SymbolsEncoder::Fit(*AsText(table, column), rows, table.source().habits.style)};
    case ColumnKind::kText:
      return {column.name, TextEncoder::Fit(*AsText(table, column), rows, needs.text,
                                            needs.spec.max_terms, needs.spare, needs.poll)};
    case ColumnKind::kImage:
      return {column.name,
              CentredAs(needs, ImageEncoder::Fit(table, *AsText(table, column), rows,
                                                 needs.image_size, needs.colour, needs.scale))};
    case ColumnKind::kDense:
      return {column.name,
              CentredAs(needs, FitDense(std::get<DenseColumn>(column.cells), rows, needs.scale))};
    case ColumnKind::kSparse:
      return {column.name, SparseEncoder::Fit(std::get<SparseColumn>(column.cells), rows,
                                              needs.scale, needs.whole_width, needs.spare)};
    default:
      constexpr std::size_t kFewLevels = 1000;
      const std::size_t most = needs.spare > 0 ? std::min(needs.spec.max_categories, needs.spare)
                                               : needs.spec.max_categories;
      CategoryEncoder rule = FitCategory(*AsText(table, column), table.source().habits, rows, most);
      rule.spare =
          rule.levels.size() < kFewLevels ? std::min(needs.spare, kFewLevels) : needs.spare;
      return {column.name, std::move(rule)};
  }
}

}  // namespace lamella
