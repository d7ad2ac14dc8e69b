#include "features/infer/infer_column.h"

#include <fmt/core.h>

#include <cmath>

#include "base/strings.h"
#include "data/parse/codes.h"
#include "data/parse/numbers.h"
#include "features/encoders/registry.h"
#include "features/encoders/text_terms.h"

namespace lamella {
namespace {

// A rough count: the words between spaces that do not start with a digit, so that a date is not
// text, plus half of the characters of any script that is written without spaces.
std::size_t CountWords(std::string_view text) {
  std::size_t halves = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts = text[i] != ' ' && (i == 0 || text[i - 1] == ' ');
    if (starts && (text[i] < '+' || text[i] > '9')) halves += 2;
    if (IsUnspaced(FirstCharacter(text.substr(i)))) ++halves;
  }
  return halves / 2;
}

template <class Counts>
TextStats StatsOf(const Dictionary& spellings, const Counts& counts, const NumberStyle& style) {
  TextStats stats;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] == 0) continue;
    ++stats.spellings;
    if (IsMissingValue(spellings[code], style.missing)) {
      stats.missing += counts[code];
      continue;
    }
    ++stats.distinct;
    stats.filled += counts[code];
    stats.singles += counts[code] == 1 ? 1 : 0;
    stats.words += CountWords(spellings[code]);
  }
  return stats;
}

ReadMode InferReadMode(const Table& table, const Column& column, const Rows& rows) {
  if (std::holds_alternative<NumberColumn>(column.cells)) return ReadMode::kNumber;
  const auto* text = std::get_if<TextColumn>(&column.cells);
  if (text == nullptr) return ReadMode::kSkip;
  // A reader that made the column text has already ruled out numbers, but it counted rows of weight
  // 0 too.
  const Source& source = table.source();
  if (source.IsFile() && !rows.weights && std::ranges::count(source.unjudged, column.name) == 0) {
    return ReadMode::kText;
  }
  const CellCounts cells = CellCounts::Of(*text, source.habits.style, rows.weights.get());
  return cells.numbers.cells > 0 && cells.MostlyNumbers() ? ReadMode::kNumber : ReadMode::kText;
}

}  // namespace

bool TextStats::MostDiffer() const { return lamella::MostDiffer(distinct, filled); }

std::string TextStats::Summary() const {
  return fmt::format("{} distinct in {}", distinct, Count(filled, "value"));
}

ColumnEvidence::ColumnEvidence(const Table& whole, const Column& cells, const Rows& chosen,
                               std::optional<ColumnKind> kind,
                               const std::optional<ColumnStats>& known)
    : table(whole), column(cells), rows(chosen), declared(kind.has_value()) {
  const ReadMode mode = kind ? EncoderTypeOf(*kind).read_mode : InferReadMode(table, column, rows);
  if (mode == ReadMode::kNumber) {
    numbers = AsNumbers(table, column);
    number_stats = known.value_or(ColumnStats());
    if (!known) number_stats.Add(*numbers, rows.indices);
  } else if (mode == ReadMode::kText) {
    text = AsText(table, column);
    counts.resize(text->levels.size());
    for (const std::size_t row : rows) ++counts[text->codes[row]];
  }
}

const TextStats& ColumnEvidence::text_stats() {
  if (!text_stats_) text_stats_ = StatsOf(text->levels, counts, style());
  return *text_stats_;
}

const TextStats& ColumnEvidence::table_stats() {
  if (rows.size() == table.rows()) return text_stats();
  if (!table_stats_) {
    table_stats_ = StatsOf(text->levels, CountCategories(*text, rows.weights.get()), style());
  }
  return *table_stats_;
}

std::optional<ColumnInfo> IfEmptyOrConstant(const ColumnStats& stats) {
  if (stats.range.empty()) return ColumnInfo{"", ColumnKind::kEmpty, stats.missing};
  if (stats.missing > 0 || stats.range.low < stats.range.high) return std::nullopt;
  return ColumnInfo{"", ColumnKind::kConstant};
}

ColumnInfo InferColumn(const Table& table, const Column& column, const Rows& rows,
                       std::optional<ColumnKind> declared,
                       const std::optional<ColumnStats>& stats) {
  ColumnEvidence evidence(table, column, rows, declared, stats);
  std::optional<ColumnInfo> info;
  // An exposure that is constant in training still scales the predictions for other exposures.
  if (evidence.numbers && declared != ColumnKind::kExposure) {
    info = IfEmptyOrConstant(evidence.number_stats);
  }
  for (const EncoderType* type : EncoderTypes()) {
    if (!info && (!declared || type->kind == declared)) info = type->detect(evidence);
  }
  // A declared kind found nothing to encode in the text, which is then empty, constant or a
  // category.
  if (!info) info = EncoderTypeOf(ColumnKind::kCategory).detect(evidence);
  info.value().name = column.name;
  return *info;
}

void ColumnStats::Add(const NumberColumn& column, std::span<const std::uint32_t> rows) {
  ColumnStats own = *this;  // a local copy stays in registers
  for (const std::size_t row : rows) {
    const double value = column.values[row];
    own.range.Add(value);
    own.missing += std::isfinite(value) ? 0 : 1;
  }
  *this = own;
}

std::vector<std::optional<ColumnStats>> ComputeColumnStats(const Table& table, const Rows& rows,
                                                           ThreadPool& pool) {
  std::vector<std::optional<ColumnStats>> stats(table.columns().size());
  ForEachColumnBlock(stats.size(), rows, pool, [&](std::size_t i, auto block) {
    if (const auto* numbers = std::get_if<NumberColumn>(&table.columns()[i].cells)) {
      (stats[i] ? *stats[i] : stats[i].emplace()).Add(*numbers, block);
    }
  });
  return stats;
}

}  // namespace lamella
