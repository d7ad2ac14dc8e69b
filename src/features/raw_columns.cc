#include "features/raw_columns.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/overloaded.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/categories/usual_spellings.h"

namespace lamella {
namespace {

constexpr std::size_t kWidestMatrix = 1 << 24;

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
  const std::vector<ColumnInfo> added =
      series != nullptr ? series->Added() : std::vector<ColumnInfo>();
  for (const InputEncoder* encoder : encoders) {
    if (series != nullptr) WantSeries(*encoder);
    for (const FeatureColumn& input : encoder->features) {
      if (std::ranges::count(added, input.column, &ColumnInfo::name) == 0) Want(input);
    }
    if (encoder->shared_text) WantPool(*encoder);
  }
  for (Source& source : sources_) Open(source, program);
}

RawColumns::Source& RawColumns::SourceFor(const std::string& column, Form form) {
  const auto [place, is_new] = places_.try_emplace({column, form}, sources_.size());
  if (!is_new) return sources_[place->second];
  const bool lists = form == Form::kTokens || form == Form::kMatrix;
  return sources_.emplace_back(Source{column, {column, form, lists ? 0U : 1U}});
}

void RawColumns::Want(const FeatureColumn& input) {
  const std::string& column = input.column;
  const auto want_matrix = [&](std::size_t width) {
    Source& source = SourceFor(column, Form::kMatrix);
    source.input.width = width;
    source.rule = &input;
  };
  std::visit(
      Overloaded{[&](const NumberEncoder&) { SourceFor(column, Form::kNumber).rule = &input; },
                 [&](const BinsEncoder&) { SourceFor(column, Form::kNumber).rule = &input; },
                 [&](const DateEncoder&) { SourceFor(column, Form::kSeconds).rule = &input; },
                 [&](const DenseEncoder& rule) { want_matrix(rule.width); },
                 [&](const ImageEncoder& rule) { want_matrix(rule.shape.size()); },
                 [&](const SparseEncoder& rule) { WantIndices(input, rule); },
                 [&](const CategoryEncoder& rule) { WantWords(column, rule); },
                 [&](const TextEncoder& rule) {
                   WantTokens(column, &rule, rule.factors.size(),
                              [&](const Table& table, std::size_t row) {
                                return rule.InputsIn(CellAt(table, input.column, row));
                              });
                 },
                 [&](const SymbolsEncoder& rule) {
                   const std::size_t symbols = rule.alphabet.size();
                   WantTokens(column, &rule, rule.length * symbols,
                              [&, symbols](const Table& table, std::size_t row) {
                                const std::string cell = CellAt(table, input.column, row);
                                std::vector<std::uint32_t> ids;
                                for (std::size_t at = 0;
                                     at < rule.length && !IsMissingValue(cell, missing_); ++at) {
                                  if (rule.CodeAt(cell, at) != kNoCategory) {
                                    ids.push_back(at * symbols + rule.CodeAt(cell, at));
                                  }
                                }
                                return ids;
                              });
                 }},
      input.rule);
}

void RawColumns::WantWords(const std::string& column, const CategoryEncoder& rule) {
  const auto codes_of = [this, &rule](std::span<const std::string> words) {
    Dictionary spellings;
    for (const std::string& word : words) spellings.Add(word);
    return rule.CodesOf(spellings, {}, missing_);
  };
  if (rule.spare > 0) {  // a stream's later levels go by a hash
    return WantTokens(column, &rule, rule.levels.size() + rule.spare,
                      [=](const Table& table, std::size_t row) {
                        return codes_of(std::array{CellAt(table, column, row)});
                      });
  }
  // An export can only look a word up, so it gets the likeliest other ways to write each level.
  std::vector<std::string> words(missing_.begin(), missing_.end());
  for (const std::string& level : rule.levels) Append(words, UsualSpellings(level));
  for (const std::string_view word : UsualWords()) Append(words, UsualSpellings(word));
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  Source& source = SourceFor(column, Form::kWord);
  source.categories.push_back(&rule);
  for (std::size_t i = 0; const std::uint32_t code : codes_of(words)) {
    if (code != kNoCategory) source.input.words.push_back(words[i]);
    ++i;
  }
}

void RawColumns::WantTokens(const std::string& column, const void* rule, std::size_t count,
                            Tokenizer split) {
  Source& source = SourceFor(column, Form::kTokens);
  source.tokens.push_back({rule, source.input.width, count, std::move(split)});
  source.input.width += count;
}

void RawColumns::WantIndices(const FeatureColumn& input, const SparseEncoder& rule) {
  Source& source = SourceFor(input.column, Form::kMatrix);
  const std::size_t end =
      std::max({source.first_index + source.input.width, rule.width().value_or(1) + 1,
                rule.indices().empty() ? 0 : std::size_t{rule.indices().back()} + 1});
  source.rule = &input;
  source.first_index = std::min<std::size_t>(source.first_index, rule.FirstIndex());
  source.input.width = end - source.first_index;
  if (source.input.width > kWidestMatrix) {
    Fail(
        "the indices of {} reach {}, and an export takes a matrix of at most {} columns; number "
        "them anew",
        Quoted(input.column), end - 1, kWidestMatrix);
  }
  if (rule.factors().size() > rule.indices().size() && !rule.width()) {
    notes_.push_back(
        fmt::format("the export has no place for indices above {}, which the model may have "
                    "learned from later in its stream",
                    end - 1));
  }
}

// Its ids go with those of the first column.
void RawColumns::WantPool(const InputEncoder& encoder) {
  const TextEncoder& shared_text = *encoder.shared_text;
  const std::vector<std::string> columns = encoder.TextColumns();
  WantTokens(columns[0], &shared_text, shared_text.factors.size(),
             [&shared_text, columns](const Table& table, std::size_t row) {
               std::string cells;
               for (const std::string& column : columns) {
                 (cells += CellAt(table, column, row)) += ' ';
               }
               return shared_text.InputsIn(cells);
             });
}

void RawColumns::WantSeries(const InputEncoder& encoder) {
  const std::vector<std::string>& time = series_->clock.columns;
  if (!series_->cycles.empty()) SourceFor(time.size() == 1 ? time[0] : "time", Form::kSeconds);
  for (const SeriesEncoder::Past& past : series_->past) {
    std::vector<std::string>& words =
        SourceFor(past.column, past.category ? Form::kWord : Form::kNumber).input.words;
    if (past.category) words.emplace_back();  // so that a state of zeros stands for blanks
    for (const std::size_t lag : past.lags) {
      const auto input =
          std::ranges::find(encoder.features, past.NameAt(lag), &FeatureColumn::column);
      const auto* rule =
          input == encoder.features.end() ? nullptr : std::get_if<CategoryEncoder>(&input->rule);
      if (rule != nullptr) WantWords(past.column, *rule);
    }
  }
}

void RawColumns::Open(Source& source, ops::Program& program) {
  ops::Input& input = source.input;
  while (!taken_.insert(input.name).second) input.name += '_';
  if (input.name != source.column) {
    notes_.push_back(fmt::format("the input {} is for the column {}, whose own name was taken",
                                 Quoted(input.name), Quoted(source.column)));
  }
  std::ranges::sort(input.words);
  input.words.erase(std::unique(input.words.begin(), input.words.end()), input.words.end());
  ops::Value value =
      program.Add(input, input.form <= Form::kSeconds ? ops::Type::kDouble : ops::Type::kFloat);
  for (const std::string& gap :
       input.form == Form::kNumber ? missing_ : std::span<const std::string>()) {
    if (const std::optional<double> number = ParseDouble(gap)) {
      value = Select(Equal(value, *number), double{NAN}, value);
    }
  }
  if (input.form == Form::kSeconds && source.rule == nullptr) time_ = value;
  if (input.form <= Form::kSeconds) numbers_[source.column] = value;
  if (input.form == Form::kWord) words_[source.column] = {value, input.words};
  if (input.form == Form::kMatrix) matrices_[source.column] = {value, source.first_index};
  for (const Tokens& own : source.tokens) tokens_[own.rule] = value.Slice(own.first, own.count);
}

ops::Value RawColumns::NumberOf(const std::string& column) const { return numbers_.at(column); }
RawColumns::Word RawColumns::WordOf(const std::string& column) const { return words_.at(column); }
ops::Value RawColumns::TokensOf(const void* rule) const { return tokens_.at(rule); }
std::pair<ops::Value, std::size_t> RawColumns::MatrixOf(const std::string& column) const {
  return matrices_.at(column);
}

std::vector<ExportInput> RawColumns::Read(const Table& table) const {
  std::vector<ExportInput> feeds(sources_.size());
  std::ranges::transform(sources_, feeds.begin(),
                         [&](const Source& source) { return Read(source, table); });
  return feeds;
}

ExportInput RawColumns::Read(const Source& source, const Table& table) const {
  const ops::Input& input = source.input;
  if (input.form == Form::kSeconds && source.rule == nullptr) {
    return {input.name, 1, series_->clock.TimesIn(table)};
  }
  const Column& column = RequireColumn(table, source.column, "which the model needs");
  if (input.form == Form::kTokens) return ReadTokens(source, table);
  if (input.form == Form::kMatrix) return ReadMatrix(source, table);
  if (input.form == Form::kWord) {
    std::vector<std::string> words(table.rows());
    for (std::size_t row = 0; row < words.size(); ++row) {
      words[row] = KnownSpelling(source, CellAt(table, source.column, row));
    }
    return {input.name, 1, std::move(words)};
  }
  const auto cells = source.rule != nullptr ? source.rule->NumbersIn(table, missing_)
                                            : AsNumbers(table, column, missing_, true);
  std::vector<double> numbers(table.rows());
  for (std::size_t row = 0; row < numbers.size(); ++row) numbers[row] = cells->values[row];
  return {input.name, 1, std::move(numbers)};
}

std::string RawColumns::KnownSpelling(const Source& source, std::string word) const {
  if (std::ranges::binary_search(source.input.words, word)) return word;
  Dictionary spelling;
  spelling.Add(word);
  for (const CategoryEncoder* rule : source.categories) {
    const std::uint32_t code = rule->CodesOf(spelling, {}, missing_)[0];
    if (code != kNoCategory) return rule->levels[code];
  }
  return word;
}

ExportInput RawColumns::ReadTokens(const Source& source, const Table& table) {
  std::vector<std::vector<std::int64_t>> rows(table.rows());
  std::size_t width = 1;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Tokens& own : source.tokens) {
      for (const std::size_t id : own.split(table, row)) {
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
  return {source.input.name, width, std::move(ids)};
}

ExportInput RawColumns::ReadMatrix(const Source& source, const Table& table) {
  const std::size_t width = source.input.width;
  const Column& column = *table.Find(source.column);
  RequireMemory(4 * static_cast<double>(table.rows() * width), "the matrix",
                "take fewer rows at a time");
  std::vector<float> values(table.rows() * width);
  if (const auto* rule = std::get_if<ImageEncoder>(&source.rule->rule)) {
    const auto paths = AsText(table, column);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      ImageEncoder{rule->shape}.Encode(table, *paths, row, &values[row * width]);
    }
  } else if (const auto* sparse = std::get_if<SparseColumn>(&column.cells)) {
    for (std::size_t row = 0, at = 0; row < table.rows(); ++row) {
      for (; at < sparse->starts[row + 1]; ++at) {
        const std::size_t place = sparse->indices[at] - source.first_index;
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
  return {source.input.name, width, std::move(values)};
}

}  // namespace lamella
