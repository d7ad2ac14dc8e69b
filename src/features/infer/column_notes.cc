#include "features/infer/column_notes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "data/parse/codes.h"
#include "data/parse/numbers.h"
#include "data/parse/units.h"
#include "features/categories/spellings.h"

namespace lamella {
namespace {

// Returns the first distinct cell that `is_wanted` accepts, or else the column's first.
std::string_view ExampleOf(const TextColumn& column, bool (*is_wanted)(std::string_view)) {
  for (std::size_t code = 0; code < column.levels.size(); ++code) {
    if (is_wanted(column.levels[code])) return column.levels[code];
  }
  return column.levels[0];
}

// Whether a number is written with nines only, as 99, -999 and 999.9 are.
bool IsAllNines(double value) {
  const std::string digits = NumberToString(value);
  return digits.size() > 1 && digits.find_first_not_of("-.9") == std::string::npos;
}

// The range of the values that lie strictly inside `whole`, either end of which may be a sentinel.
ValueRange InnerRange(const NumberColumn& column, const Rows& rows, const ValueRange& whole) {
  ValueRange inner;
  for (const std::size_t row : rows) {
    const double value = column.values[row];
    if (value > whole.low && value < whole.high) inner.Add(value);
  }
  return inner;
}

bool IsFarFrom(double value, const ValueRange& others) {
  if (others.empty()) return false;
  const double distance = std::max(others.low - value, value - others.high);
  const double range = others.high - others.low;
  if (!IsAllNines(value)) return value != 0 && range > 0 && distance > 10 * range;
  return distance > range || (value <= -99 && others.low >= 0);
}

// Among a few distinct values, one that lies apart is no surprise unless it is all nines.
bool RecursAmongOthers(const NumberColumn& column, const Rows& rows, double value) {
  const std::size_t wanted = IsAllNines(value) ? 0 : CellCounts::kFewNumbers;
  std::size_t count = 0;
  std::set<double> others;
  for (const std::size_t row : rows) {
    const double cell = column.values[row];
    count += cell == value ? 1 : 0;
    if (cell != value && std::isfinite(cell) && others.size() < wanted) others.insert(cell);
    if (count >= 2 && others.size() == wanted) return true;
  }
  return false;
}

bool HasSymbolUnit(std::string_view cell) {
  return IsSymbolUnit(SplitUnit(cell).value_or(NumberWithUnit()).unit);
}

}  // namespace

std::optional<Diagnostic> NoteOnNumberLike(const ColumnInfo& info, const TextColumn& column,
                                           const NumberStyle& style) {
  const CellCounts cell_counts = CellCounts::Of(column, style);
  const std::string name = Quoted(info.name);
  const auto because = [&](const Message& reason) {
    return Warning("not-read-as-numbers", "did not read {} as numbers, since {}", name, reason);
  };
  if (cell_counts.evidence.ShowsCodes() && cell_counts.numbers.cells > cell_counts.words.cells) {
    const auto is_code = [](std::string_view cell) {
      return IsZeroPadded(cell) || HasTooManyDigits(cell);
    };
    return because(MakeMessage("codes such as {} would lose digits; --numbers overrides that",
                               Quoted(ExampleOf(column, is_code))));
  }
  if (cell_counts.evidence.ShowsLists()) {
    return because("it holds lists of numbers; --text takes each item of a list as an input");
  }
  const std::vector<std::string> units = UnitVote(column, style.missing).ExamplesOfMixture();
  // A few values such as 1Story and 2Story are plainly categories.
  const bool like_amounts =
      column.levels.size() > CellCounts::kFewNumbers || std::ranges::any_of(units, HasSymbolUnit);
  if (!units.empty() && like_amounts && !cell_counts.MostlyNumbers()) {
    return because(MakeMessage(
        "it mixes units, as in {}; write them all in one unit, or name it in --categories",
        QuotedList(units)));
  }
  if (info.kind != ColumnKind::kCategory || cell_counts.numbers.cells <= cell_counts.words.cells ||
      cell_counts.numbers.distinct <= CellCounts::kFewNumbers) {
    return std::nullopt;
  }
  return Warning("numbers-as-categories",
                 "took {} as a category, since it has {} among its numbers; --numbers takes those "
                 "as missing values",
                 name, Count(cell_counts.words.cells, "word"));
}

std::optional<Diagnostic> NoteOnMerges(const std::string& name, const TextColumn& column) {
  const std::vector<std::uint32_t> firsts = FirstSpellings(column.levels);
  std::vector<std::string> example;
  std::size_t merged = 0;
  for (std::size_t code = 0; code < firsts.size(); ++code) {
    if (firsts[code] == code) continue;
    const std::string first = Composed(column.levels[firsts[code]]);
    const std::string own = Composed(column.levels[code]);
    if (first != own && merged++ == 0) example = {first, own};
  }
  if (merged == 0) return std::nullopt;
  return Warning("spellings-merged",
                 "took {} in {} as the same{}; --merge-spellings no keeps them apart",
                 QuotedList(example), Quoted(name),
                 merged > 1 ? ", and merged " + Count(merged - 1, "other spelling") : "");
}

std::optional<Diagnostic> NoteOnSimilarGroups(const std::string& name, const TextColumn& column) {
  const std::vector<std::uint32_t> firsts = FirstSpellings(column.levels);
  Dictionary folded;
  std::vector<std::string_view> groups;
  for (std::size_t code = 0; code < firsts.size(); ++code) {
    if (firsts[code] != code) continue;
    const std::size_t place = folded.Add(Folded(column.levels[code]));
    if (place < groups.size()) {
      return Warning("similar-groups",
                     "took {} and {} in {} as different groups; if they are one, spell it alike",
                     Quoted(groups[place]), Quoted(column.levels[code]), Quoted(name));
    }
    groups.push_back(column.levels[code]);
  }
  return std::nullopt;
}

std::optional<double> FindSentinel(const NumberColumn& column, const Rows& rows,
                                   const ColumnStats& stats) {
  // A value that is not far from a sample is not far from all the rows, which spares most columns.
  constexpr std::size_t kRowsInSample = 200;
  const ValueRange sampled = InnerRange(column, rows.Sample(kRowsInSample), stats.range);
  for (const double end : {stats.range.low, stats.range.high}) {
    if ((IsAllNines(end) || IsFarFrom(end, sampled)) &&
        IsFarFrom(end, InnerRange(column, rows, stats.range)) &&
        RecursAmongOthers(column, rows, end)) {
      return end;
    }
  }
  return std::nullopt;
}

Diagnostic NoteOnSentinel(const Source& source, double value, std::span<const std::string> names) {
  return Warning(
      "possible-sentinel",
      "took {} in {} as a number, though it recurs far from the other values; if it marks a "
      "missing value, {}",
      value, QuotedList(names),
      source.IsFile() ? MakeMessage("give --missing={}", value) : Message("replace it with NaN"));
}

Diagnostics NotesOnCategoryLimit(const InputEncoder& inputs, const EncodingWarnings& warnings,
                                 std::string_view learner, std::size_t max_categories) {
  Diagnostics notes;
  for (const FeatureColumn& input : inputs.features) {
    if (input.encoder->categories().size() < max_categories ||
        warnings.CellsIn(input.column) == 0) {
      continue;
    }
    notes.push_back(Warning(
        "too-many-categories",
        "{} learns only the {} commonest categories of column {}, since each is a one-hot input; "
        "mlp with an --embedding learns any number",
        learner, max_categories, Quoted(input.column)));
  }
  return notes;
}

Diagnostics NotesOnNewWords(const InputEncoder& inputs, const Table& table, const Rows& rows) {
  Diagnostics notes;
  for (const FeatureColumn& input : inputs.features) {
    const TextEncoder* text = TextEncoderOf(input);
    if (text == nullptr || text->factors.size() > text->terms.size() || text->shape.words == 0) {
      continue;
    }
    const auto cells = AsText(table, *table.Find(input.column));
    TermSplitter splitter({.words = 1});
    std::size_t words = 0;
    Strays unknown;
    for (const std::size_t row : SampleForStatistics(rows, 1)) {
      splitter.Split((*cells)[row], [&](std::string_view word) {
        ++words;
        if (text->InputsIn(word).empty()) unknown.Add(row, word);
      });
    }
    if (unknown.count == 0) continue;
    notes.push_back(Warning(
        "new-words",
        "{:.0f}% of the words of column {} are new, such as {}, and the model has no inputs to "
        "learn them with; train it anew, with --hash if more text is to come",
        std::ceil(100 * static_cast<double>(unknown.count) / static_cast<double>(words)),
        Quoted(input.column), Quoted(unknown.words[0])));
  }
  return notes;
}

}  // namespace lamella
