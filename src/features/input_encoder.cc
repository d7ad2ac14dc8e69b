#include "features/input_encoder.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>

#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

// Rows whose numbers are filled in together, column by column, while they are in cache.
constexpr std::size_t kBlockRows = 256;

// Each of these rows' cells, with spaces between them.
TextColumn Joined(const Table& table, std::span<const std::string> names, const Rows& rows) {
  std::vector<std::shared_ptr<const TextColumn>> columns;
  for (const std::string& name : names) columns.push_back(AsText(table, *table.Find(name)));
  std::vector<bool> wanted(table.rows());
  for (const std::size_t row : rows) wanted[row] = true;
  TextColumn joined;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::string cells;
    for (std::size_t i = 0; wanted[row] && i < columns.size(); ++i) {
      (cells += (*columns[i])[row]) += ' ';
    }
    joined.codes.push_back(joined.levels.Add(cells));
  }
  return joined;
}

// One call of Encode. Each rule is bound to its column in turn, and takes the next inputs.
class Encoding {
 public:
  Encoding(const InputEncoder& encoder, const Table& table, const Rows& rows,
           std::span<const std::string> missing, ThreadPool& pool, EncodingWarnings& warnings)
      : missing_(missing), table_(table), rows_(rows), pool_(pool), encoding_warnings_(warnings) {
    inputs_.shape = encoder.Shape();
    inputs_.rows = rows.size();
    text_length_ = encoder.LengthOfText();
    RequireMemory(4 * static_cast<double>(rows.size() * (inputs_.shape.numbers +
                                                         inputs_.shape.category_counts.size())),
                  "encoding " + table.source().name, "use fewer rows or columns");
    inputs_.numbers = Floats(rows.size() * inputs_.shape.numbers);
    inputs_.codes.resize(rows.size() * inputs_.shape.category_counts.size());
  }

  void Bind(const Column& column, const FeatureColumn& input) {
    range_ = input.range;
    unit_ = input.unit;
    std::visit([&](const auto& rule) { Bind(column, rule); }, input.rule);
  }

  void Bind(const Column& column, const NumberEncoder& rule) {
    Fill(NumbersIn(column, rule.zero_or_one), rule);
  }

  void Bind(const Column& column, const BinsEncoder& rule) { Fill(NumbersIn(column, false), rule); }

  void Bind(const Column& column, const DateEncoder& rule) {
    const auto dates =
        std::make_shared<NumberColumn>(ReadDates(table_, column, rule.form, missing_));
    Admit(EncodingWarnings::Kind::kNoDate, column, dates->strays);
    std::visit([&](const auto& moment) { Fill(dates, moment); }, rule.moment);
    for (const Cycle cycle : rule.cycles) {
      FillCodes([&](std::size_t row) {
        return std::isnan(dates->values[row]) ? kNoCategory : StepIn(cycle, dates->values[row]);
      });
    }
  }

  void Bind(const Column& column, const SymbolsEncoder& rule) {
    const auto text = AsText(table_, column);
    std::vector<std::string_view> cells(table_.rows());
    Strays odd;
    for (const std::size_t row : rows_) {
      if (IsMissingValue((*text)[row], missing_)) continue;
      const std::string_view cell = cells[row] = (*text)[row];
      bool known = cell.size() <= rule.length && (!rule.even || cell.size() == rule.length);
      for (std::size_t place = 0; known && place < cell.size(); ++place) {
        known = rule.CodeAt(cell, place) != kNoCategory;
      }
      if (!known) odd.Add(row, cell);
    }
    encoding_warnings_.Add(EncodingWarnings::Kind::kOddSymbols, table_, column.name, odd);
    for (std::size_t place = 0; place < rule.length; ++place) {
      FillCodes([&](std::size_t row) { return rule.CodeAt(cells[row], place); });
    }
  }

  void Bind(const Column& column, const TextEncoder& rule) {
    parts_.emplace_back(rule.Encode(*AsText(table_, column), rows_, text_length_, pool_),
                        rule.factors.size());
  }

  void Bind(const Column& column, const DenseEncoder& rule) {
    const auto* dense = std::get_if<DenseColumn>(&column.cells);
    if (dense == nullptr || dense->width != rule.width) {
      Fail("{}: the model takes {} values in each row of {}, and this has {}", table_.source().name,
           rule.width, Quoted(column.name), dense == nullptr ? 1 : dense->width);
    }
    fillers_.emplace_back([this, dense, rule, at = next_number_](IndexRange block) {
      for (std::size_t i = block.begin; i < block.end; ++i) {
        const float* values = &dense->values[rows_.indices[i] * rule.width];
        std::transform(values, values + rule.width, NumbersOf(i) + at, rule.scaler);
      }
    });
    next_number_ += rule.width;
  }

  void Bind(const Column& column, const ImageEncoder& rule) {
    const auto paths = AsText(table_, column);
    Strays gaps;
    for (const std::size_t row : rows_) {
      if (IsMissingValue((*paths)[row], table_.source().habits.style.missing))
        gaps.Add(row, (*paths)[row]);
    }
    encoding_warnings_.Add(EncodingWarnings::Kind::kNoImage, table_, column.name, gaps);
    pool_.ForEach(rows_.size(), [&](std::size_t i) {
      rule.Encode(table_, *paths, rows_.indices[i], NumbersOf(i) + next_number_);
    });
    next_number_ += rule.shape.size();
  }

  void Bind(const Column& column, const CategoryEncoder& rule) {
    const auto text = AsText(table_, column);
    const std::vector<std::uint32_t> levels =
        rule.CodesOf(text->levels, table_.source().habits.style, missing_);
    Strays unknown;
    FillCodes([&](std::size_t row) {
      if (levels[text->codes[row]] == kNoCategory) unknown.Add(row, (*text)[row]);
      return levels[text->codes[row]];
    });
    encoding_warnings_.Add(EncodingWarnings::Kind::kUnknownCategory, table_, column.name, unknown);
  }

  void Bind(const Column& column, const SparseEncoder& rule) {
    const auto* sparse = std::get_if<SparseColumn>(&column.cells);
    if (sparse == nullptr) {
      Fail("{}: the model takes {} as index:value pairs", table_.source().name,
           Quoted(column.name));
    }
    if (rule.width() && !sparse->width && std::ranges::count(sparse->indices, 0) > 0) {
      Fail(
          "{} has the index 0, but the model was trained on a matrix, whose columns count from 1; "
          "write the file with those indices, as by zero_based=False",
          table_.source().name);
    }
    Strays unknown;
    parts_.emplace_back(rule.Encode(*sparse, rows_, unknown), rule.factors().size());
    encoding_warnings_.Add(EncodingWarnings::Kind::kNewIndex, table_, column.name, unknown);
  }

  void BindPool(const TextEncoder& shared_text, std::span<const std::string> columns) {
    parts_.emplace_back(shared_text.Encode(Joined(table_, columns, rows_), rows_, 1, pool_),
                        shared_text.factors.size());
  }

  Inputs Finish() && {
    JoinParts();
    const std::size_t blocks = (rows_.size() + kBlockRows - 1) / kBlockRows;
    pool_.ForEach(blocks, [&](std::size_t block) {
      for (const auto& fill : fillers_) fill(IndexRange::Even(rows_.size(), block, blocks));
    });
    if (saw_extreme_) CountExtremes();
    return std::move(inputs_);
  }

 private:
  struct BoundNumbers {
    const Column* column;
    std::shared_ptr<const NumberColumn> numbers;
    ValueRange range;
  };

  std::shared_ptr<const NumberColumn> NumbersIn(const Column& column, bool truths) {
    auto numbers = AsNumbers(table_, column, missing_, truths, unit_);
    encoding_warnings_.Add(EncodingWarnings::Kind::kBound, table_, column.name, numbers->bounds);
    Admit(EncodingWarnings::Kind::kNotANumber, column, numbers->strays);
    bound_.push_back({&column, numbers, range_});
    return numbers;
  }

  // Notes values far outside the training range, and infinities, which only a table in memory
  // holds.
  void CountExtremes() {
    for (const auto& [column, numbers, range] : bound_) {
      const ValueRange usual = range.Widened();
      Strays infinite;
      Strays far;
      for (const std::size_t row : rows_) {
        const double value = numbers->values[row];
        if (usual.Excludes(value))
          (std::isinf(value) ? infinite : far).Add(row, NumberToString(value));
      }
      encoding_warnings_.Add(EncodingWarnings::Kind::kNotANumber, table_, column->name, infinite);
      encoding_warnings_.Add(EncodingWarnings::Kind::kFarOutside, table_, column->name, far);
    }
  }

  // One or two words may be spellings of a gap, and a row must score the same alone.
  void Admit(EncodingWarnings::Kind kind, const Column& column, const Strays& strays) {
    if (strays.count == table_.rows() && strays.words.size() > 2) {
      Fail(
          "{}: the model takes column {} as {}, but it holds only words such as {}; check "
          "the columns, or name a word that marks a gap in --missing",
          table_.Where(strays.first_row), Quoted(column.name),
          kind == EncodingWarnings::Kind::kNoDate ? "dates or times" : "numbers",
          Quoted(strays.words[0]));
    }
    encoding_warnings_.Add(kind, table_, column.name, strays);
  }

  void Fill(const std::shared_ptr<const NumberColumn>& numbers, const NumberEncoder& rule) {
    fillers_.emplace_back(
        [this, numbers, rule, usual = range_.Widened(), at = next_number_++](IndexRange block) {
          for (std::size_t i = block.begin; i < block.end; ++i) {
            const double value = numbers->values[rows_.indices[i]];
            if (usual.Excludes(value)) saw_extreme_ = true;
            NumbersOf(i)[at] = rule.scaler(value);
          }
        });
  }

  void Fill(const std::shared_ptr<const NumberColumn>& numbers, const BinsEncoder& rule) {
    const ValueRange usual = range_.Widened();
    FillCodes([&](std::size_t row) -> std::uint32_t {
      const double value = numbers->values[row];
      if (usual.Excludes(value)) saw_extreme_ = true;
      if (!std::isfinite(value)) return rule.missing_indicator ? rule.bins() - 1 : kNoCategory;
      return std::ranges::lower_bound(rule.edges, value) - rule.edges.begin();
    });
  }

  template <class CodeOf>
  void FillCodes(const CodeOf& code_of) {
    std::size_t at = next_category_++;
    for (const std::size_t row : rows_) {
      inputs_.codes[at] = code_of(row);
      at += inputs_.shape.category_counts.size();
    }
  }

  void JoinParts() {
    if (parts_.empty()) return;
    SparseColumn all;
    if (parts_.size() == 1) all = std::move(parts_[0].first);
    for (std::size_t row = 0; parts_.size() > 1 && row < rows_.size(); ++row) {
      std::size_t first = 0;
      for (const auto& [part, width] : parts_) {
        for (std::size_t i = part.starts[row]; i < part.starts[row + 1]; ++i) {
          all.indices.push_back(first + part.indices[i]);
          all.values.push_back(part.values[i]);
        }
        first += width;
      }
      all.starts.push_back(all.indices.size());
    }
    inputs_.sparse_starts = std::move(all.starts);
    inputs_.sparse_indices = std::move(all.indices);
    inputs_.sparse_values = std::move(all.values);
  }

  float* NumbersOf(std::size_t row) { return &inputs_.numbers[row * inputs_.shape.numbers]; }

  std::span<const std::string> missing_;
  const Table& table_;
  const Rows& rows_;
  ThreadPool& pool_;
  EncodingWarnings& encoding_warnings_;
  Inputs inputs_;
  std::string unit_;        // of the column that is being bound
  double text_length_ = 1;  // of the terms of one column

  std::vector<std::function<void(IndexRange)>> fillers_;     // each writes one column's numbers
  std::vector<std::pair<SparseColumn, std::size_t>> parts_;  // sparse inputs, and their widths
  std::vector<BoundNumbers> bound_;
  ValueRange range_;  // of the column that is being bound
  std::atomic<bool> saw_extreme_ = false;
  std::size_t next_number_ = 0;
  std::size_t next_category_ = 0;
};

}  // namespace

std::vector<std::uint32_t> CategoryEncoder::CodesOf(const Dictionary& spellings,
                                                    const NumberStyle& style,
                                                    std::span<const std::string> missing) const {
  std::vector<std::uint32_t> codes = matcher.Match(levels, spellings);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const bool gap =
        IsMissingValue(spellings[i], missing) || IsMissingValue(spellings[i], style.missing);
    if (codes[i] == kNoCategory && gap) codes[i] = missing_code;
    if (codes[i] == kNoCategory && spare > 0) {
      codes[i] =
          levels.size() +
          StableHash(matcher.exact() ? Composed(spellings[i]) : Folded(spellings[i])) % spare;
    }
  }
  return codes;
}

std::shared_ptr<const NumberColumn> FeatureColumn::NumbersIn(
    const Table& table, std::span<const std::string> missing) const {
  const Column& cells = *table.Find(column);
  if (const auto* date = std::get_if<DateEncoder>(&rule)) {
    return std::make_shared<NumberColumn>(ReadDates(table, cells, date->form, missing));
  }
  const auto* number = std::get_if<NumberEncoder>(&rule);
  if (number == nullptr && !std::holds_alternative<BinsEncoder>(rule)) return nullptr;
  return AsNumbers(table, cells, missing, number != nullptr && number->zero_or_one, unit);
}

std::optional<ColumnDistribution> FeatureColumn::DistributionOf(
    const Table& table, const Rows& rows, std::span<const std::string> missing) const {
  if (const auto numbers = NumbersIn(table, missing)) {
    return distribution ? distribution->Beside(*numbers, rows)
                        : ColumnDistribution::OfNumbers(*numbers, rows);
  }
  const auto* category = std::get_if<CategoryEncoder>(&rule);
  if (category == nullptr) return std::nullopt;
  const auto text = AsText(table, *table.Find(column));
  return ColumnDistribution::OfLevels(
      *text, category->CodesOf(text->levels, table.source().habits.style, missing), rows);
}

std::vector<std::string> InputEncoder::TextColumns() const {
  std::vector<std::string> columns;
  for (const FeatureColumn& input : features) {
    if (std::holds_alternative<TextEncoder>(input.rule)) columns.push_back(input.column);
  }
  return columns;
}

double InputEncoder::LengthOfText() const {
  return shared_text ? 0.5 / std::sqrt(TextColumns().size()) : 1;
}

void InputEncoder::FitSharedText(const Table& table, const Rows& rows,
                                 const EncoderOptions& needs) {
  const std::vector<std::string> columns = TextColumns();
  if (columns.size() < 2) return;
  shared_text = TextEncoder::Fit(Joined(table, columns, rows), rows, needs.text,
                                 needs.spec.max_terms, needs.spare, needs.poll);
}

Inputs InputEncoder::Encode(const Table& table, const Rows& rows,
                            std::span<const std::string> missing, ThreadPool& pool,
                            EncodingWarnings& warnings) const {
  Encoding encoding(*this, table, rows, missing, pool, warnings);
  for (const FeatureColumn& input : features) {
    pool.StopIfCancelled();
    const Column& column = RequireColumn(table, input.column, "which the model needs");
    encoding.Bind(column, input);
  }
  if (shared_text) encoding.BindPool(*shared_text, TextColumns());
  return std::move(encoding).Finish();
}

}  // namespace lamella
