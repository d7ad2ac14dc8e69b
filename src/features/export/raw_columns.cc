#include "features/export/raw_columns.h"

#include <algorithm>
#include <cmath>

#include "base/append.h"
#include "base/bind.h"
#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

std::string CellAt(const Table& table, const std::string& name, std::size_t row) {
  const Column& column = RequireColumn(table, name, "which the model needs");
  const auto* numbers = std::get_if<NumberColumn>(&column.cells);
  return numbers != nullptr ? NumberToString(numbers->values[row])
                            : std::string((*AsText(table, column))[row]);
}

}  // namespace

RawColumns::RawColumns(std::span<const InputEncoder* const> encoders, const SeriesEncoder* series,
                       std::span<const std::string> missing, std::vector<std::string> taken,
                       ops::Program& program)
    : series_(series),
      missing_(missing),
      taken_(std::make_move_iterator(taken.begin()), std::make_move_iterator(taken.end())) {
  const std::vector<ColumnInfo> derived =
      series != nullptr ? series->AddedColumns() : std::vector<ColumnInfo>();
  for (const InputEncoder* encoder : encoders) {
    if (series != nullptr) RequestSeries(*encoder);
    for (const FeatureColumn& feature : encoder->features) {
      if (std::ranges::count(derived, feature.column, &ColumnInfo::name) > 0) continue;
      feature.encoder->RequestRawInput(feature.column, *this);
    }
    if (encoder->shared_text) encoder->shared_text->RequestTerms(encoder->TextColumns(), *this);
  }
  for (RawInput& raw : inputs_) AddToProgram(raw, program);
}

RawColumns::RawInput& RawColumns::InputFor(const std::string& column, Form form) {
  const auto [position, is_new] = positions_.try_emplace({column, form}, inputs_.size());
  if (!is_new) return inputs_[position->second];
  const bool grows = form == Form::kTokens || form == Form::kMatrix;
  return inputs_.emplace_back(RawInput{column, {column, form, grows ? 0U : 1U}});
}

void RawColumns::RequestWords(const std::string& column, std::span<const std::string> words,
                              Respeller respell) {
  RawInput& raw = InputFor(column, Form::kWord);
  Append(raw.input.words, words);
  raw.respellers.push_back(std::move(respell));
}

void RawColumns::RequestTokens(std::vector<std::string> columns, const ColumnEncoder* owner,
                               std::size_t count, Tokenizer tokenize) {
  RawInput& raw = InputFor(columns[0], Form::kTokens);
  raw.tokens.push_back({std::move(columns), owner, raw.input.width, count, std::move(tokenize)});
  raw.input.width += count;
}

std::size_t RawColumns::RequestMatrix(const std::string& column, std::size_t first_index,
                                      std::size_t end_index, Decoder decode) {
  RawInput& raw = InputFor(column, Form::kMatrix);
  const std::size_t end = std::max(raw.first_index + raw.input.width, end_index);
  raw.first_index = std::min(raw.first_index, first_index);
  raw.input.width = end - raw.first_index;
  raw.decode = std::move(decode);
  return end;
}

// A series takes the current value of each lagged column, and derives the lags from its state.
void RawColumns::RequestSeries(const InputEncoder& encoder) {
  const std::vector<std::string>& time = series_->clock.columns;
  if (!series_->cycles.empty()) InputFor(time.size() == 1 ? time[0] : "time", Form::kSeconds);
  for (const SeriesEncoder::LaggedColumn& past : series_->lagged) {
    std::vector<std::string>& words =
        InputFor(past.column, past.category ? Form::kWord : Form::kNumber).input.words;
    if (past.category) words.emplace_back();  // so that a state of zeros stands for empty cells
    for (const std::size_t lag : past.lags) {
      const auto feature =
          std::ranges::find(encoder.features, past.NameAt(lag), &FeatureColumn::column);
      if (feature == encoder.features.end() || feature->encoder->categories().empty()) continue;
      feature->encoder->RequestRawInput(past.column, *this);
    }
  }
}

void RawColumns::AddToProgram(RawInput& raw, ops::Program& program) {
  ops::Input& input = raw.input;
  while (!taken_.insert(input.name).second) input.name += '_';
  if (input.name != raw.column) {
    Report(Note("input-renamed", "the input {} is for the column {}, whose own name was taken",
                Quoted(input.name), Quoted(raw.column)));
  }
  SortUnique(input.words);
  const bool is_number = input.form == Form::kNumber || input.form == Form::kSeconds;
  ops::Value value = program.Add(input, is_number ? ops::Type::kDouble : ops::Type::kFloat);
  for (const std::string& spelling :
       input.form == Form::kNumber ? missing_ : std::span<const std::string>()) {
    if (const std::optional<double> sentinel = ParseDouble(spelling)) {
      value = Select(Equal(value, *sentinel), double{NAN}, value);
    }
  }
  if (input.form == Form::kSeconds && raw.parser == nullptr) time_ = value;
  if (is_number) numbers_[raw.column] = value;
  if (input.form == Form::kWord) words_[raw.column] = {value, input.words};
  if (input.form == Form::kMatrix) matrices_[raw.column] = {value, raw.first_index};
  for (const TokenRange& own : raw.tokens) tokens_[own.owner] = value.Slice(own.first, own.count);
}

std::vector<ExportInput> RawColumns::Read(const Table& table) const {
  return Mapped(inputs_, [&](const RawInput& raw) { return Read(raw, table); });
}

ExportInput RawColumns::Read(const RawInput& raw, const Table& table) const {
  const ops::Input& input = raw.input;
  if (input.form == Form::kSeconds && raw.parser == nullptr) {
    return {input.name, 1, series_->clock.TimesIn(table)};
  }
  const Column& column = RequireColumn(table, raw.column, "which the model needs");
  if (input.form == Form::kWord) return ReadWords(raw, table);
  if (input.form == Form::kTokens) return ReadTokens(raw, table);
  if (input.form == Form::kMatrix) return ReadMatrix(raw, table, column);
  const auto cells = raw.parser != nullptr ? raw.parser->ReadNumbers(table, column, missing_)
                                           : AsNumbers(table, column, missing_, true);
  return {input.name, 1, Gathered(cells->values, Rows::AllOf(table))};
}

// A cell that the export would not find in its list is replaced by the word that it stands for.
ExportInput RawColumns::ReadWords(const RawInput& raw, const Table& table) {
  std::vector<std::string> cells(table.rows());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    cells[row] = CellAt(table, raw.column, row);
    for (const Respeller& respell : raw.respellers) {
      if (std::ranges::binary_search(raw.input.words, cells[row])) break;
      if (const std::string* word = respell(cells[row])) cells[row] = *word;
    }
  }
  return {raw.input.name, 1, std::move(cells)};
}

ExportInput RawColumns::ReadTokens(const RawInput& raw, const Table& table) {
  std::vector<std::vector<std::int64_t>> rows(table.rows());
  std::size_t width = 1;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const TokenRange& own : raw.tokens) {
      std::string cell = CellAt(table, own.columns[0], row);
      for (const std::string& column : std::span(own.columns).subspan(1)) {
        cell += ' ' + CellAt(table, column, row);
      }
      for (const std::size_t id : own.tokenize(cell)) {
        rows[row].push_back(static_cast<std::int64_t>(own.first + id));
      }
    }
    width = std::max(width, rows[row].size());
  }
  std::vector<std::int64_t> ids;
  for (std::vector<std::int64_t>& own : rows) {
    own.resize(width, -1);
    Append(ids, own);
  }
  return {raw.input.name, width, std::move(ids)};
}

ExportInput RawColumns::ReadMatrix(const RawInput& raw, const Table& table, const Column& column) {
  const std::size_t width = raw.input.width;
  RequireMemory(4 * static_cast<double>(table.rows() * width), "the matrix",
                "take fewer rows at a time");
  std::vector<float> values(table.rows() * width);
  if (raw.decode) {
    const auto text = AsText(table, column);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      raw.decode(table, *text, row, &values[row * width]);
    }
  } else if (const auto* sparse = std::get_if<SparseColumn>(&column.cells)) {
    for (std::size_t row = 0, at = 0; row < table.rows(); ++row) {
      for (; at < sparse->starts[row + 1]; ++at) {
        const std::size_t place = sparse->indices[at] - raw.first_index;
        if (place < width) values[row * width + place] = sparse->values[at];
      }
    }
  } else if (const auto* dense = std::get_if<DenseColumn>(&column.cells);
             dense != nullptr && dense->width == width) {
    values = dense->values;
  } else {
    Fail("{}: the model takes {} values in each row of {}", table.source().name, width,
         Quoted(column.name));
  }
  return {raw.input.name, width, std::move(values)};
}

}  // namespace lamella
