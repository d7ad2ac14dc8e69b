#include "pipeline/train/column_plan.h"

#include <algorithm>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/letter_window.h"
#include "data/parse/numbers.h"
#include "data/readers/csv/row_filter.h"
#include "data/readers/registry.h"
#include "features/encoders/registry.h"
#include "features/infer/column_notes.h"
#include "features/infer/infer_column.h"
#include "pipeline/explain/input_gradients.h"

namespace lamella {

using enum ColumnKind;

namespace {

// Returns the source's spelling of the column that an option names. Throws Error if there is none.
const std::string& FieldNamed(const Source& source, const Dictionary& fields,
                              const std::string& name, std::string_view option) {
  const std::optional<std::size_t> field = FindField(source, fields, name);
  if (!field) FailForColumn(source, name, MakeMessage("which --{} names", option));
  return source.fields[*field];
}

std::optional<Diagnostic> NoteOnAbsentImages(const Table& table, const std::string& name,
                                             const TextColumn& text) {
  if (!IsImageName(text[0])) return std::nullopt;
  return Warning("images-not-found", "read no images from {}, since there is no file {}",
                 Quoted(name), Quoted((table.source().folder / text[0]).string()));
}

std::optional<Diagnostic> NoteOnSubtotals(const Table& table, const TextColumn& text) {
  const std::vector<std::size_t> counts = CountCategories(text);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (counts[text.codes[row]] > 1 || !IsTotalsLabel(text[row])) continue;
    return Warning("subtotal-row",
                   "{} has {} and was read as data; remove such rows if they are sums of others",
                   table.Where(row), Quoted(text[row]));
  }
  return std::nullopt;
}

// `guessed` says whether the column's kind was inferred.
Diagnostics WarningsOnText(const Table& table, const ColumnInfo& info, const TextColumn& text,
                           bool guessed) {
  constexpr std::size_t kMostLevels = 10'000;
  const Habits& habits = table.source().habits;
  Diagnostics notes;
  const auto add = [&](std::optional<Diagnostic> note) {
    if (note) notes.push_back(std::move(*note));
  };
  const ColumnKind kind = info.kind;
  if (guessed && (kind == kCategory || kind == kId)) {
    add(NoteOnAbsentImages(table, info.name, text));
    if (text.levels.size() <= kMostLevels) add(NoteOnSubtotals(table, text));
  }
  if (guessed && (kind == kCategory || kind == kId || kind == kText)) {
    add(NoteOnNumberLike(info, text, habits.style));
  }
  if (!habits.merge_spellings || habits.window) return notes;
  if (kind == kCategory || kind == kConstant || kind == kGroup || kind == kSequence) {
    add(NoteOnMerges(info.name, text));
  }
  if (kind == kGroup) add(NoteOnSimilarGroups(info.name, text));
  return notes;
}

Diagnostics WarningsOnSentinels(const Table& table, std::span<const ColumnInfo> columns,
                                const std::set<std::string>& derived, ThreadPool& pool) {
  const Rows rows = Rows::AllOf(table);
  const std::vector<std::optional<ColumnStats>> stats = ComputeColumnStats(table, rows, pool);
  std::map<double, std::vector<std::string>> names;
  for (const ColumnInfo& info : columns) {
    const bool used = info.kind == kNumber || info.kind == kTarget || info.kind == kPast;
    const Column* column = used && !derived.contains(info.name) ? table.Find(info.name) : nullptr;
    if (column == nullptr) continue;
    std::optional<double> sentinel;
    if (const auto* text = std::get_if<TextColumn>(&column->cells)) {
      const NumberColumn numbers = ToNumbers(*text, table.source().habits.style);
      ColumnStats own_stats;
      own_stats.Add(numbers, rows.indices);
      sentinel = FindSentinel(numbers, rows, own_stats);
    } else if (const auto* numbers = std::get_if<NumberColumn>(&column->cells)) {
      sentinel = FindSentinel(*numbers, rows, *stats[column - table.columns().data()]);
    }
    if (sentinel) names[*sentinel].push_back(info.name);
  }
  return Mapped(names, [&](const auto& own) {
    return NoteOnSentinel(table.source(), own.first, own.second);
  });
}

}  // namespace

ColumnPlan::ColumnPlan(const Source& source, const TrainOptions& options,
                       const SeriesEncoder* series)
    : plain_numbers_(options.columns.plain_numbers) {
  const Dictionary fields = DictionaryOf(source.fields);
  const auto give = [&](std::span<const std::string> names, std::string_view option,
                        ColumnKind kind) {
    for (const std::string& name : names) {
      const auto [entry, is_new] = given_.emplace(FieldNamed(source, fields, name, option), kind);
      if (kind == kTarget) targets_.push_back(entry->first);
      const bool not_learned =
          entry->second == kWeight || entry->second == kGroup || entry->second == kIgnored;
      if (is_new || (kind == kIgnored && not_learned)) continue;
      if (kind == kCategory && entry->second == kTarget && options.task != Task::kRegression) {
        literal_.insert(entry->first);
        continue;
      }
      Fail<UsageError>("--{} names {}, which is already given as {}; give it one role", option,
                       Quoted(name), Name(entry->second));
    }
  };
  const auto if_given = [](const std::string& name) {
    return std::span(&name, name.empty() ? 0 : 1);
  };
  give(options.targets, "target", kTarget);
  give(if_given(options.weight), "weight", kWeight);
  give(if_given(options.group), "group", kGroup);
  give(if_given(options.columns.exposure), "exposure", kExposure);
  give(options.columns.ignore, "ignore", kIgnored);
  give(options.columns.numbers, "numbers", kNumber);
  give(options.columns.categories, "categories", kCategory);
  give(options.columns.dates, "dates", kDate);
  give(options.columns.symbols, "symbols", kSymbols);
  give(options.columns.text, "text", kText);
  give(options.columns.images, "images", kImage);
  for (const KnownGradient& item : KnownGradient::Parse(options.columns.slopes)) {
    give({&item.column, 1}, "slopes", kSlope);
  }

  AssignTimeRoles(options.series, series, source, fields);

  // The symbols of a letter window and the labels of an image folder are taken as they are spelled.
  const std::optional<LetterWindow>& window = source.habits.window;
  if (!window && !options.columns.window.empty()) {
    Fail<UsageError>("with --window, a table in memory needs Table::Windowed first");
  }
  if (window) {
    given_.try_emplace(source.fields[*FindField(source, fields, window->column)], kIgnored);
    for (const std::string& name : ColumnsOf(*window)) {
      given_.try_emplace(name, kCategory);
      derived_.insert(name);
    }
  }
  if (TraitsOf(source).rows_are_files) given_.try_emplace(source.fields[0], kImage);
  if ((window || TraitsOf(source).rows_are_files) && options.task != Task::kRegression) {
    literal_.insert(targets_.begin(), targets_.end());
  }
}

// The time role replaces any other kind, since a data frame declares its time column as a date.
void ColumnPlan::AssignTimeRoles(const SeriesOptions& options, const SeriesEncoder* series,
                                 const Source& source, const Dictionary& fields) {
  const auto field_of = [&](const std::string& name, std::string_view option) {
    std::string field = FieldNamed(source, fields, name, option);
    RefuseIf(std::ranges::count(targets_, field) > 0, "--time and --sequence cannot name a target");
    return field;
  };
  for (const std::string& name : options.time) given_[field_of(name, "time")] = kTime;
  if (!options.sequence.empty()) {
    const std::string field = field_of(options.sequence, "sequence");
    // The name of a series is an input, so that one model can tell many series apart. The name of a
    // labelled sequence is not, because new sequences will have new names.
    given_.try_emplace(field, kCategory);
    if (series == nullptr) given_[field] = kSequence;
  }
  if (series != nullptr) AssignLagRoles(*series, source);
}

// No cell of a row's own time is an input, unless it is known ahead.
void ColumnPlan::AssignLagRoles(const SeriesEncoder& series, const Source& source) {
  for (const std::string& field : source.fields) {
    const bool known = field == series.sequence || std::ranges::count(series.ahead, field) > 0;
    const auto given = given_.find(field);
    if (known || (given != given_.end() && !IsInput(given->second))) continue;
    given_[field] =
        std::ranges::count(series.lagged, field, &SeriesEncoder::LaggedColumn::column) > 0
            ? kPast
            : kIgnored;
  }
  for (const ColumnInfo& added : series.AddedColumns()) {
    given_[added.name] = added.kind;
    derived_.insert(added.name);
  }
}

void ColumnPlan::Configure(Reader& reader, std::optional<Task> task) const {
  const ReadMode for_task = task == Task::kRegression ? ReadMode::kNumber : ReadMode::kText;
  const std::map<ColumnKind, ReadMode> modes = {
      {kTarget, task ? for_task : ReadMode::kLabel},
      {kWeight, ReadMode::kNumber},
      {kGroup, ReadMode::kText},
      {kIgnored, ReadMode::kSkip},
      {kTime, ReadMode::kText},
      {kSequence, ReadMode::kText},
      {kSlope, ReadMode::kNumber},
  };
  std::map<ReadMode, std::vector<std::string>> names;
  for (const auto& [name, kind] : given_) {
    const ReadMode mode = IsInput(kind) ? EncoderTypeOf(kind).read_mode : modes.at(kind);
    names[IsLiteral(name) ? ReadMode::kText : mode].push_back(name);
  }
  for (const auto& [reading, list] : names) reader.ReadAs(reading, list);
}

std::vector<ColumnInfo> ColumnPlan::Infer(const Table& table, const Rows& rows,
                                          ThreadPool& pool) const {
  const std::vector<std::string>& fields = table.source().fields;
  std::vector<ColumnInfo> columns(fields.size());
  const std::vector<std::optional<ColumnStats>> stats = ComputeColumnStats(table, rows, pool);
  const auto infer = [&](const std::string& field) -> ColumnInfo {
    const auto given = given_.find(field);
    if (given != given_.end() && !IsInput(given->second)) return {field, given->second};
    const Column* column = table.Find(field);
    std::optional<ColumnKind> declared;
    if (plain_numbers_ && std::holds_alternative<NumberColumn>(column->cells)) declared = kNumber;
    if (given != given_.end()) declared = given->second;
    return InferColumn(table, *column, rows, declared, stats[column - table.columns().data()]);
  };
  pool.ForEach(fields.size(), [&](std::size_t i) { columns[i] = infer(fields[i]); });
  const auto has_inputs = [](ColumnKind kind) { return IsInput(kind) && kind != kExposure; };
  if (std::ranges::any_of(columns, has_inputs, &ColumnInfo::kind)) return columns;
  // With nothing else to learn from, x = 1, 2, 3... can only be meant as the input.
  for (ColumnInfo& info : columns) {
    const Column* column = info.kind == kId ? table.Find(info.name) : nullptr;
    if (column != nullptr && std::holds_alternative<NumberColumn>(column->cells)) {
      info = InferColumn(table, *column, rows, kNumber);
    }
  }
  return columns;
}

Diagnostics ColumnPlan::Warnings(const Table& table, std::span<const ColumnInfo> columns,
                                 ThreadPool& pool) const {
  std::vector<Diagnostics> of_column(columns.size());
  pool.ForEach(columns.size(), [&](std::size_t i) {
    const Column* column = table.Find(columns[i].name);
    if (column == nullptr || derived_.contains(column->name)) return;
    if (const auto* text = std::get_if<TextColumn>(&column->cells)) {
      of_column[i] = WarningsOnText(table, columns[i], *text, !given_.contains(columns[i].name));
    }
  });
  Diagnostics notes;
  for (const Diagnostics& own : of_column) Append(notes, own);
  if (!plain_numbers_) Append(notes, WarningsOnSentinels(table, columns, derived_, pool));
  return notes;
}

Diagnostics NotesOnUnusedColumns(std::span<const ColumnInfo> columns) {
  std::map<ColumnKind, std::vector<std::string>> names;
  for (const ColumnInfo& column : columns) names[column.kind].push_back(column.name);
  Diagnostics notes;
  if (names.contains(kId)) {
    notes.push_back(Warning("id-column",
                            "set aside {} as id-like; --numbers, --categories, --text or --images "
                            "takes such a column as an input",
                            QuotedList(names[kId])));
  }
  for (const auto& [kind, word] : {std::pair(kConstant, "constant"), std::pair(kEmpty, "empty")}) {
    if (!names.contains(kind)) continue;
    notes.push_back(
        Note("uninformative-column", "set aside {} as {}", QuotedList(names[kind]), word));
  }
  return notes;
}

}  // namespace lamella
