#include "formats/c/known_answers.h"

#include <array>
#include <cmath>
#include <set>

#include "base/overloaded.h"
#include "lamella/formats/export.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

constexpr std::size_t kMadeUp = KnownAnswers::kRows;

// With pixels in place of files, and plain numbers for its times.
void Simplify(SingleModel& single) {
  Preprocessor& model = single.preprocessor;
  for (FeatureColumn& input : model.inputs.features) {
    if (const auto* image = std::get_if<ImageEncoder>(&input.rule)) {
      input.rule = DenseEncoder{image->shape.size(), image->scaler, image->shape};
    }
  }
  if (model.sequences) {
    model.sequences = std::make_shared<SequenceEncoder>(
        SequenceEncoder{model.sequences->column, {}, LabelPer::kStep});
  }
  if (!model.series) return;
  SeriesEncoder series = *model.series;
  series.clock.form.reset();
  if (series.clock.columns.size() > 1) {
    series.clock.columns = {"the time"};  // as its cycles are named
  }
  model.series = std::make_shared<SeriesEncoder>(std::move(series));
}

// In standard scores. The last row has gaps.
double NumberAt(const Scaler& scaler, std::size_t row, std::size_t column) {
  constexpr std::array kScores = {0.3, -0.8, 1.2, -0.1, 3.5};
  if (row + 1 == kMadeUp && column % 2 == 0) return NAN;
  return scaler.centre + scaler.scale * kScores.at((row + 2 * column) % kScores.size());
}

template <class CellOf>
void AddMadeUp(Table& table, const std::string& name, const CellOf& cell_of) {
  std::array<decltype(cell_of(0)), kMadeUp> cells;
  for (std::size_t row = 0; row < kMadeUp; ++row) cells.at(row) = cell_of(row);
  table.Add(name, cells);
}

SparseColumn MadeUpEntries(const SparseEncoder& rule, bool whole) {
  SparseColumn sparse{.width = rule.width()};
  const std::size_t stride = whole ? 1 : 2 + rule.indices().size() / 16;
  for (std::size_t row = 0; row < kMadeUp; ++row) {
    for (std::size_t i = row % stride; i < rule.indices().size(); i += stride) {
      sparse.indices.push_back(rule.indices()[i]);
      sparse.values.push_back(0.25F / rule.factors()[i]);
    }
    sparse.starts.push_back(sparse.values.size());
  }
  return sparse;
}

// `whole` rows have no gap, as a kernel's values must not.
void AddMadeUp(Table& table, const std::string& name, const FeatureColumn& input,
               bool whole = false) {
  const std::size_t place = table.columns().size();
  const Overloaded scaler_of{
      [](const NumberEncoder& rule) { return rule.scaler; },
      [](const BinsEncoder& rule) { return Scaler{rule.edges.empty() ? 0 : rule.edges[0]}; }};
  const auto add_numbers = [&](const Scaler& scaler) {
    AddMadeUp(table, name, [&](std::size_t row) {
      return NumberAt(scaler, row, whole ? 2 * place + 1 : place);
    });
  };
  const auto add_words = [&](std::size_t count, const auto& word) {
    AddMadeUp(table, name, [&](std::size_t row) -> std::string {
      if (row + 1 == kMadeUp || count == 0) return place % 2 == 0 ? "" : "unknown word";
      return word((row + place) % count);
    });
  };
  std::visit(
      Overloaded{[&](const NumberEncoder& rule) { add_numbers(scaler_of(rule)); },
                 [&](const BinsEncoder& rule) { add_numbers(scaler_of(rule)); },
                 [&](const CategoryEncoder& rule) {
                   add_words(rule.levels.size(), [&](std::size_t i) { return rule.levels[i]; });
                 },
                 [&](const TextEncoder& rule) {
                   add_words(rule.terms.size(), [&](std::size_t i) {
                     return fmt::format("{0} {1} {0}", rule.terms[i], rule.terms[i / 2]);
                   });
                 },
                 [&](const SymbolsEncoder& rule) {
                   add_words(rule.alphabet.size(), [&](std::size_t i) {
                     return std::string(rule.length, rule.alphabet[i]);
                   });
                 },
                 [&](const DateEncoder& rule) {
                   AddMadeUp(table, name, [&](std::size_t row) {
                     const double moment = NumberAt(std::visit(scaler_of, rule.moment), row, place);
                     return std::isnan(moment) ? "" : SpelledMoment(moment, rule.form.has_dates);
                   });
                 },
                 [&](const DenseEncoder& rule) {
                   DenseColumn dense{rule.width, std::vector<float>(kMadeUp * rule.width)};
                   for (std::size_t at = 0; at < dense.values.size(); ++at) {
                     dense.values[at] =
                         static_cast<float>(NumberAt(rule.scaler, at / rule.width, 1 + 2 * at));
                   }
                   table.Add({name, std::move(dense)});
                 },
                 [&](const SparseEncoder& rule) {
                   table.Add({name, MadeUpEntries(rule, whole)});
                 },
                 [](const ImageEncoder&) {}},
      input.rule);
}

void AddSteps(const Preprocessor& model, Table& table) {
  const SeriesEncoder& series = *model.series;
  AddMadeUp(table, series.clock.columns[0],
            [&](std::size_t row) { return series.clock.TimeAt(static_cast<std::int64_t>(row)); });
  if (!series.sequence.empty()) {
    AddMadeUp(table, series.sequence, [](std::size_t) { return std::string("new"); });
  }
  for (const SeriesEncoder::Past& past : series.past) {
    if (std::ranges::count(table.columns(), past.column, &Column::name) > 0) continue;
    const auto last =
        std::ranges::find(model.inputs.features, past.NameAt(1), &FeatureColumn::column);
    AddMadeUp(table, past.column, last != model.inputs.features.end() ? *last : FeatureColumn());
  }
}

}  // namespace

KnownAnswers KnownAnswersOf(const Model& model, const ThreadPool& pool) {
  const Model simple(model.impl().Clone(Simplify));
  const Preprocessor& parts = simple.impl().Components()[0].model.preprocessor;
  Table table;
  if (parts.series) AddSteps(parts, table);
  if (parts.sequences) AddMadeUp(table, parts.sequences->column, [](std::size_t) { return 1.0; });
  const std::vector<ColumnInfo> added =
      parts.series ? parts.series->Added() : std::vector<ColumnInfo>();
  std::set<std::string> made;
  for (const Column& column : table.columns()) made.insert(column.name);
  for (const ColumnInfo& column : added) made.insert(column.name);
  for (const FeatureColumn* input : simple.impl().AllRules()) {
    pool.StopIfCancelled();
    if (made.insert(input->column).second) {
      AddMadeUp(table, input->column, *input, parts.kernel_matrix);
    }
  }
  return {ExportInputsFor(simple, table), simple.Predict(table, pool.control()).targets};
}

}  // namespace lamella
