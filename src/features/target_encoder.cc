#include "features/target_encoder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "base/append.h"
#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "data/parse/units.h"
#include "data/readers/registry.h"
#include "features/categories/matcher.h"
#include "features/categories/spellings.h"
#include "features/encoding_warnings.h"
#include "features/examples.h"

namespace lamella {
namespace {

constexpr std::size_t kManyClasses = 1'000;
constexpr std::size_t kMostClasses = 10'000;

bool HoldsWords(const Table& table, const Column& column, const Rows& rows) {
  const auto* text = std::get_if<TextColumn>(&column.cells);
  return text != nullptr &&
         !CellCounts::Of(*text, table.source().habits.style, rows.weights.get()).MostlyNumbers();
}

bool IsNumber(const std::string& label) { return CategoryValue(label).has_value(); }

// Some spellings of "missing" are also real classes: None beside Mild, - beside +, NA beside EU.
bool IsClass(std::string_view label, std::span<const std::string> others) {
  if (!IsMissingValue(label)) return true;
  if (!others.empty() && std::ranges::all_of(others, IsNumber)) return false;
  const auto is_code = [](const std::string& other) {
    return other.size() >= 2 && other.size() <= 5 && std::ranges::all_of(other, IsAsciiUpper);
  };
  const auto is_short_code = [&](const std::string& other) {
    return other.size() == 2 && other != "NO";
  };
  if (label == "NA") {
    return std::ranges::all_of(others, is_code) && std::ranges::any_of(others, is_short_code);
  }
  const std::string folded = Folded(label);
  return folded == "none" || folded == "nil" || folded == "missing" || label == "-" ||
         label == "--";
}

// Sorts the labels: whole numbers by value, and any others by spelling. Unless they are `literal`,
// 1 and 1.0 are one class, but 01 and $1 are different ones.
std::vector<std::string> InOrder(const std::vector<std::string>& labels, bool literal) {
  const auto is_whole = [](const std::string& label) {
    const std::optional<double> value = CategoryValue(label);
    return value && *value == std::floor(*value);
  };
  std::set<std::string> names;
  for (const std::string& label : labels) names.insert(Composed(label));
  if (!std::ranges::all_of(names, is_whole)) return {names.begin(), names.end()};

  std::map<std::pair<double, std::string>, std::string> shortest;
  for (const std::string& name : names) {
    const std::string form = literal || IsZeroPadded(name) ? name : LooseForm(name);
    std::string& kept = shortest.emplace(std::pair(*CategoryValue(name), form), name).first->second;
    if (name.size() < kept.size()) kept = name;
  }
  return Mapped(shortest, [](const auto& item) { return item.second; });
}

// Counts the rows with each label. Throws Error if there are too many labels to be classes.
std::vector<std::uint32_t> CountLabels(const Table& table, const Column& column,
                                       const TextColumn& text, const Rows& rows) {
  std::vector<std::uint32_t> counts(text.levels.size());
  for (const std::size_t row : rows) ++counts[text.codes[row]];
  const std::size_t distinct = counts.size() - std::ranges::count(counts, 0);
  const std::size_t singles = std::ranges::count(counts, 1);
  if (distinct > kMostClasses || (distinct > kManyClasses && 2 * singles > distinct)) {
    Fail(
        "{}: the target {} has {} classes, {} of them with one row, which is too many to learn; "
        "if it is an amount, use --task regression",
        table.source().name, Quoted(column.name), distinct, singles);
  }
  return counts;
}

std::vector<Category> ListClasses(const Table& table, const Column& column, const Rows& rows,
                                  bool literal) {
  const auto text = AsText(table, column);
  const std::vector<std::uint32_t> counts = CountLabels(table, column, *text, rows);

  const std::vector<std::string>& missing = table.source().habits.style.missing;
  std::vector<std::string> certain;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    const std::string_view label = text->levels[code];
    if (counts[code] > 0 && !IsMissingValue(label, missing)) certain.emplace_back(label);
  }
  std::vector<double> weights(counts.size());
  std::vector<Category> as_spelled;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    const std::string_view label = text->levels[code];
    if (counts[code] == 0 || Trim(label).empty() || std::ranges::count(missing, label) > 0) {
      continue;
    }
    as_spelled.push_back({std::string(label)});
    if (IsClass(label, certain)) weights[code] = counts[code];
  }
  return literal ? as_spelled
                 : MergeSpellings(text->levels, weights, table.source().habits.merge_spellings);
}

// Many numbers in mixed units can be neither a regression target nor classes.
void RequireOneUnit(const Table& table, const Column& column, std::optional<Task> task) {
  const auto* text = std::get_if<TextColumn>(&column.cells);
  if (text == nullptr || task == Task::kClassification) return;
  if (!task && text->levels.size() <= kMostNumbersAsClasses) return;
  const NumberStyle& style = table.source().habits.style;
  const std::vector<std::string> examples = UnitVote(*text, style.missing).ExamplesOfMixture();
  if (examples.empty() || CellCounts::Of(*text, style).MostlyNumbers()) return;
  Fail(
      "{}: the target {} mixes units, as in {}; write them all in one unit, or use --task "
      "classification",
      table.source().name, Quoted(column.name), QuotedList(examples));
}

// Throws Error at a value that has no likelihood under the target's loss or distribution.
void RequireInDomain(const TargetEncoder& target, const Table& table, const NumberColumn& numbers) {
  const bool counts = IsForCounts(target.regression.family);
  const bool gamma = target.regression.power == 2;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double value = numbers.values[row];
    const auto refuse_if = [&](bool wrong, const Message& reason) {
      if (!wrong) return;
      throw BadRow(table, row, "the target {} is {}, but {}", Quoted(target.column), value, reason);
    };
    if (!std::isfinite(value) || (value > 0 && (!counts || value == std::floor(value)))) continue;
    refuse_if(value < 0 && counts, MakeMessage("a count cannot be negative; mend the cell, or name "
                                               "it in --missing"));
    refuse_if(value < 0, MakeMessage("this --loss takes no negative value; mend the cell, or use "
                                     "--loss squared"));
    refuse_if(value > 0,
              MakeMessage("a count is a whole number; for rates and amounts use --loss poisson"));
    refuse_if(gamma, MakeMessage("--loss gamma needs values above zero; use --loss tweedie"));
  }
}

}  // namespace

Task GuessTask(const Table& table, const Column& column, const Rows& rows) {
  if (HoldsWords(table, column, rows)) return Task::kClassification;
  const auto numbers = AsNumbers(table, column);
  std::set<double> distinct;
  for (const std::size_t row : rows) {
    const double value = numbers->values[row];
    if (!std::isfinite(value)) continue;
    if (value != std::floor(value)) return Task::kRegression;
    if (!TraitsOf(table.source()).implicit_label) distinct.insert(value);
    if (distinct.size() > kMostNumbersAsClasses) return Task::kRegression;
  }
  return Task::kClassification;
}

Task TaskOfSeries(const Table& table, const Column& column) {
  const auto* text = std::get_if<TextColumn>(&column.cells);
  if (text == nullptr) return Task::kRegression;
  CellCounts cell_counts = CellCounts::Of(*text, table.source().habits.style);
  cell_counts.evidence = {};  // a meter's readings may be padded with zeros
  return cell_counts.MostlyNumbers() ? Task::kRegression : Task::kClassification;
}

TargetEncoder TargetEncoder::Choose(const Table& table, const Column& column, const Rows& rows,
                                    std::optional<Task> task, bool literal,
                                    std::span<const std::string> declared) {
  const bool has_classes = literal || !declared.empty();
  if (!has_classes) RequireOneUnit(table, column, task);
  TargetEncoder target{.column = column.name};
  if (!has_classes && (task ? *task : GuessTask(table, column, rows)) == Task::kRegression) {
    const auto numbers = AsNumbers(table, column);
    EncodingWarnings bounds;
    bounds.Add(kUpperBound, table, column.name, numbers->bounds);
    target.warnings = bounds.ToDiagnostics();
    if (!numbers->unit.empty()) target.unit = numbers->unit;
    return target;
  }
  std::vector<std::string>& names = target.classes;
  for (const Category& category : ListClasses(table, column, rows, literal)) {
    names.push_back(category.name);
    if (category.variants.empty()) continue;
    target.warnings.push_back(Warning(
        "classes-merged", "took {} for the class {}; naming {} in --categories keeps them apart",
        QuotedList(category.variants), Quoted(category.name), Quoted(column.name)));
  }
  Append(names, declared);
  names = InOrder(names, literal || !table.source().habits.merge_spellings);
  if (names.empty()) Fail("{}: the target {} is empty", table.source().name, Quoted(column.name));
  // The labels of LIBSVM and IDX files are classes by custom, unless few of them recur.
  const bool customary = TraitsOf(table.source()).implicit_label &&
                         (names.size() <= 4 || 2 * names.size() <= rows.size());
  // Two distinct numbers are plainly a binary label. More may as well be counts or ratings.
  if (!task && !has_classes && !customary && names.size() > 2 &&
      std::ranges::all_of(names, IsNumber)) {
    target.warnings.push_back(Warning("guessed-classes",
                                      "took the {} numbers of {} as classes; if they are counts or "
                                      "amounts, use --task regression",
                                      names.size(), Quoted(column.name)));
  }
  return target;
}

TargetEncoder TargetEncoder::Given(const Table& table, const Column& column, const Rows& rows,
                                   const std::vector<std::string>& labels) {
  CountLabels(table, column, *AsText(table, column), rows);
  if (labels.empty() || labels.size() > kMostClasses ||
      DictionaryOf(labels).size() < labels.size()) {
    Fail<UsageError>("the labels of {} must differ, and be from 1 to {}", Quoted(column.name),
                     kMostClasses);
  }
  return {.column = column.name, .classes = labels, .given = true};
}

Diagnostics TargetEncoder::Warnings() const {
  if (given) return {};
  Diagnostics all = warnings;
  std::map<std::string, std::vector<std::string>> by_letters;
  for (const std::string& name : classes) {
    by_letters[Folded(name)].push_back(name);
    if (!IsMissingValue(name)) continue;
    all.push_back(
        Warning("missing-as-class",
                "took {} as a class of {}; if it marks a missing value, name it in --missing",
                Quoted(name), Quoted(column)));
  }
  for (const auto& [letters, names] : by_letters) {
    if (names.size() == 1) continue;
    all.push_back(Warning("similar-classes", "took {} as different classes of {}",
                          QuotedList(names), Quoted(column)));
  }
  return all;
}

void TargetEncoder::RequireDistinctValues(const Table& table, const TargetValues& values,
                                          const Rows& training) const {
  if (one_class) return;
  const double first = values[training.indices[0]];
  if (std::ranges::all_of(training, [&](std::size_t row) { return values[row] == first; })) {
    Fail(
        "{}: the target {} is {} in every training row, so there is only one {}; check --target, "
        "or add rows that differ",
        table.source().name, Quoted(column),
        classes.empty() ? fmt::format("{}", first) : Quoted(classes[static_cast<int>(first)]),
        classes.empty() ? "value" : "class");
  }
}

void TargetEncoder::Fit(const TargetValues& values, const Rows& training, bool scale,
                        bool resist_outliers, bool centre) {
  if (one_class) return;
  if (classes.empty()) {
    std::vector<WeightedValue> weighted = Mapped(training, [&](std::size_t row) {
      return WeightedValue{values[row], training.Weight(row)};
    });
    const Scaler standard = StandardScaler(weighted);
    baseline = {standard.centre};
    const Scaler fitted = resist_outliers ? ResistantScaler(weighted) : standard;
    spread = fitted.scale;
    if (!scale) return;
    scaler = centre ? fitted : fitted.Uncentred();
    // Under a log link, a score of zero then predicts the mean. That amounts to an intercept.
    if (regression.power) scaler = {0, centre && standard.centre > 0 ? standard.centre : 1};
    return;
  }
  baseline.assign(classes.size(), 0);
  double total = 0;
  for (const std::size_t row : training) {
    baseline[static_cast<std::size_t>(values[row])] += training.Weight(row);
    total += training.Weight(row);
  }
  for (double& share : baseline) share /= total;
}

TargetValues TargetEncoder::Read(const Table& table, std::span<const std::string> missing) const {
  if (one_class) return {};
  const Column& found = RequireColumn(table, column, "which is the target");
  if (classes.empty()) {
    auto numbers = AsNumbers(table, found, missing, false, unit);
    // The word may be a censored value such as >8000, and dropping those rows would bias the model.
    if (const Strays& strays = numbers->strays; strays.count > 0) {
      throw BadRow(
          table, strays.first_row,
          "the target {} is for regression, but here it is {}; mend the cell, name the word in "
          "--missing to leave such rows out, or use --task classification",
          Quoted(column), Quoted(strays.words[0]));
    }
    if (regression.power) RequireInDomain(*this, table, *numbers);
    return TargetValues(std::move(numbers));
  }
  auto labels = AsText(table, found);
  const std::vector<std::uint32_t> matches = CategoryMatcher().Match(classes, labels->levels);
  std::vector<double> values(matches.begin(), matches.end());
  for (std::size_t code = 0; code < matches.size(); ++code) {
    if (matches[code] != kNoCategory) continue;
    const std::string_view label = labels->levels[code];
    const bool is_missing = IsMissingValue(label, missing) ||
                            IsMissingValue(label, table.source().habits.style.missing);
    values[code] =
        is_missing ? std::numeric_limits<double>::quiet_NaN() : TargetValues::kUnknownClass;
  }
  return {std::move(labels), std::move(values)};
}

}  // namespace lamella
