#include "features/input_encoder.h"

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "base/overloaded.h"
#include "base/strings.h"
#include "data/names.h"
#include "data/numbers.h"
#include "features/levels.h"

namespace lamella {
namespace {

// Rows whose numbers are filled in together, column by column, while they are in cache.
constexpr std::size_t kBlockRows = 256;

// One call of Encode. Each rule is bound to its column in turn, and takes the next inputs.
class Encoding {
 public:
  Encoding(const InputEncoder& encoder, const Table& table, const Rows& rows,
           std::span<const std::string> missing, Surprises& surprises)
      : missing_(missing), table_(table), rows_(rows), surprises_(surprises) {
    inputs_.shape = encoder.Shape();
    inputs_.rows = rows.size();
    inputs_.numbers = Floats(rows.size() * inputs_.shape.numbers);
    inputs_.codes.resize(rows.size() * inputs_.shape.levels.size());
  }

  void Bind(const Column& column, const NumberRule& rule) {
    const auto numbers = AsNumbers(table_, column, missing_);
    const Strays& strays = numbers->strays;
    // One or two words may be spellings of a gap, and a row must score the same alone.
    if (strays.count == table_.rows() && strays.words.size() > 2) {
      Fail(
          "{}: the model takes column {} as numbers, but it holds only words such as {}; check "
          "the columns, or name a word that marks a gap in --missing",
          table_.Where(strays.first_row), Quoted(column.name), Quoted(strays.words[0]));
    }
    surprises_.Add(Surprises::Kind::kStray, table_, column.name, strays);
    fillers_.emplace_back([this, numbers, rule, at = next_number_++](Share block) {
      for (std::size_t i = block.begin; i < block.end; ++i) {
        NumbersOf(i)[at] = rule.scaler(numbers->values[rows_.indices[i]]);
      }
    });
  }

  void Bind(const Column& column, const DenseRule& rule) {
    const auto* dense = std::get_if<DenseColumn>(&column.cells);
    if (dense == nullptr || dense->width != rule.width) {
      Fail("{}: the model takes {} values in each row of {}, and this has {}", table_.source().name,
           rule.width, Quoted(column.name), dense == nullptr ? 1 : dense->width);
    }
    fillers_.emplace_back([this, dense, rule, at = next_number_](Share block) {
      for (std::size_t i = block.begin; i < block.end; ++i) {
        const float* values = &dense->values[rows_.indices[i] * rule.width];
        std::transform(values, values + rule.width, NumbersOf(i) + at, rule.scaler);
      }
    });
    next_number_ += rule.width;
  }

  void Bind(const Column& column, const CategoryRule& rule) {
    const auto text = AsText(table_, column);
    std::vector<std::uint32_t> levels = MatchLevels(rule.levels, text->levels);
    for (std::size_t code = 0; code < levels.size(); ++code) {
      const std::string_view spelling = text->levels[code];
      const bool gap =
          IsGap(spelling, missing_) || IsGap(spelling, table_.source().habits.style.missing);
      if (levels[code] == kNoLevel && gap) levels[code] = rule.gap_level;
    }
    Strays unknown;
    std::size_t at = next_category_++;
    for (const std::size_t row : rows_) {
      inputs_.codes[at] = levels[text->codes[row]];
      if (inputs_.codes[at] == kNoLevel) unknown.Add(row, (*text)[row]);
      at += inputs_.shape.levels.size();
    }
    surprises_.Add(Surprises::Kind::kNewLevel, table_, column.name, unknown);
  }

  void Bind(const Column& column, const SparseRule& rule) {
    const auto* sparse = std::get_if<SparseColumn>(&column.cells);
    if (sparse == nullptr) {
      Fail("{}: the model takes {} as index:value pairs", table_.source().name,
           Quoted(column.name));
    }
    Strays unknown;
    inputs_.sparse_starts = {0};
    for (const std::size_t row : rows_) {
      for (std::size_t i = sparse->starts[row]; i < sparse->starts[row + 1]; ++i) {
        if (sparse->values[i] == 0) continue;
        const auto known = std::ranges::lower_bound(rule.indices, sparse->indices[i]);
        if (known == rule.indices.end() || *known != sparse->indices[i]) {
          unknown.Add(row, std::to_string(sparse->indices[i]));
          continue;
        }
        const auto input = static_cast<std::uint32_t>(known - rule.indices.begin());
        inputs_.sparse_indices.push_back(input);
        inputs_.sparse_values.push_back(sparse->values[i] * rule.factors[input]);
      }
      inputs_.sparse_starts.push_back(inputs_.sparse_indices.size());
    }
    surprises_.Add(Surprises::Kind::kNewIndex, table_, column.name, unknown);
  }

  Inputs Finish(Team& team) && {
    const std::size_t blocks = (rows_.size() + kBlockRows - 1) / kBlockRows;
    team.ForEach(blocks, [&](std::size_t block) {
      for (const auto& fill : fillers_) fill(Share::Even(rows_.size(), block, blocks));
    });
    return std::move(inputs_);
  }

 private:
  float* NumbersOf(std::size_t row) { return &inputs_.numbers[row * inputs_.shape.numbers]; }

  std::span<const std::string> missing_;
  const Table& table_;
  const Rows& rows_;
  Surprises& surprises_;
  Inputs inputs_;
  std::vector<std::function<void(Share)>> fillers_;  // each writes one column's numbers
  std::size_t next_number_ = 0;
  std::size_t next_category_ = 0;
};

}  // namespace

InputShape InputEncoder::Shape() const {
  InputShape shape;
  for (const InputRule& input : rules) {
    std::visit(
        Overloaded{[&](const NumberRule& rule) {
                     if (rule.flag_gaps) shape.flagged.push_back(shape.numbers);
                     ++shape.numbers;
                   },
                   [&](const CategoryRule& rule) { shape.levels.push_back(rule.levels.size()); },
                   [&](const DenseRule& rule) { shape.numbers += rule.width; },
                   [&](const SparseRule& rule) {
                     if (shape.sparse > 0) Fail("only one column may be sparse");
                     shape.sparse = rule.indices.size();
                   }},
        input.rule);
  }
  return shape;
}

Inputs InputEncoder::Encode(const Table& table, const Rows& rows,
                            std::span<const std::string> missing, Team& team,
                            Surprises& surprises) const {
  Encoding encoding(*this, table, rows, missing, surprises);
  for (const InputRule& input : rules) {
    team.StopIfCancelled();
    const Column& column = RequireColumn(table, input.column, "which the model needs");
    std::visit([&](const auto& rule) { encoding.Bind(column, rule); }, input.rule);
  }
  return std::move(encoding).Finish(team);
}

}  // namespace lamella
