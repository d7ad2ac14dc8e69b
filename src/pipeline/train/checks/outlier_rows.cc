#include "pipeline/train/checks/outlier_rows.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/append.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/outliers.h"
#include "pipeline/model/usable_rows.h"
#include "pipeline/train/checks/influential_row.h"

namespace lamella {
namespace {

// One numeric column on its way through the rows.
struct Scan {
  std::string column;
  TargetValues values;
  ValueRange earlier;
  std::optional<std::size_t> input;  // its place among the inputs, unless it is a target
  ValueRange range;
  std::optional<OutlierFinder> finder;
};

struct Cell {
  const Scan* scan;
  Outlier outlier;
};

// A sparse or dense column is judged by the largest magnitude in each row. Null for other columns.
std::shared_ptr<const NumberColumn> LargestMagnitudes(const Column& column, std::size_t rows) {
  const auto* sparse = std::get_if<SparseColumn>(&column.cells);
  const auto* dense = std::get_if<DenseColumn>(&column.cells);
  if (sparse == nullptr && dense == nullptr) return nullptr;
  const auto largest = std::make_shared<NumberColumn>();
  for (std::size_t row = 0; row < rows; ++row) {
    const auto values =
        sparse != nullptr
            ? std::span(sparse->values)
                  .subspan(sparse->starts[row], sparse->starts[row + 1] - sparse->starts[row])
            : std::span(dense->values).subspan(row * dense->width, dense->width);
    float most = 0;
    for (const float value : values) most = std::max(most, std::abs(value));
    largest->values.push_back(most);
  }
  return largest;
}

// The inputs come first, and then the regression targets.
std::vector<Scan> ScansOf(const Preprocessor& model, const Table& table,
                          std::span<const TargetValues> targets, bool detect) {
  std::vector<Scan> scans;
  for (std::size_t i = 0; i < model.inputs.features.size(); ++i) {
    const FeatureColumn& input = model.inputs.features[i];
    const Column& column = RequireColumn(table, input.column, "which the model needs");
    if (!detect && !input.HasRange()) continue;
    auto numbers = input.NumbersIn(table, model.habits.style.missing);
    if (!numbers) numbers = LargestMagnitudes(column, table.rows());
    if (numbers) scans.push_back({input.column, TargetValues(numbers), input.range, i});
  }
  for (std::size_t i = 0; detect && i < targets.size(); ++i) {
    if (model.targets[i].classes.empty()) scans.push_back({model.targets[i].column, targets[i]});
  }
  return scans;
}

// Neighbouring columns are read together, since in a borrowed matrix they share cache lines.
void Read(std::span<Scan> scans, const Rows& rows, ThreadPool& pool) {
  constexpr std::size_t kSampleSize = 63;
  constexpr std::size_t kBlockRows = 256;
  constexpr std::size_t kMostTogether = 16;
  const Rows sample = rows.Sample(kSampleSize);
  const std::size_t groups = RoundUp(scans.size() / kMostTogether + 1, pool.size());
  pool.ForEach(groups, [&](std::size_t group) {
    const IndexRange share = IndexRange::Even(scans.size(), group, groups);
    const std::span<Scan> own = scans.subspan(share.begin, share.size());
    for (Scan& scan : own) {
      std::vector<double> values(sample.size());
      std::ranges::transform(sample, values.begin(),
                             [&](std::size_t row) { return scan.values[row]; });
      scan.finder.emplace(std::move(values), rows.size(), scan.earlier);
    }
    for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
      const auto block =
          std::span(rows.indices).subspan(first, std::min(kBlockRows, rows.size() - first));
      for (Scan& scan : own) {
        ValueRange range = scan.range;  // in registers
        for (const std::uint32_t row : block) {
          const double value = scan.values[row];
          range.Add(value);
          scan.finder->Add(row, value);
        }
        scan.range = range;
      }
    }
  });
}

// Whether an input sets these rows apart from all but a few others: by a threshold on its numbers,
// or by one of its categories.
bool SetsApart(const FeatureColumn& input, std::span<const Outlier> outliers,
               const Preprocessor& model, const Table& table, const Rows& rows) {
  const auto few = [&](const auto& is_among) {
    return std::cmp_less_equal(std::ranges::count_if(rows, is_among), 3 * outliers.size());
  };
  if (const auto numbers = input.NumbersIn(table, model.habits.style.missing)) {
    ValueRange own;
    for (const Outlier& outlier : outliers) {
      if (std::isnan(numbers->values[outlier.row])) return false;
      own.Add(numbers->values[outlier.row]);
    }
    return few([&](std::size_t row) { return numbers->values[row] >= own.low; }) ||
           few([&](std::size_t row) { return numbers->values[row] <= own.high; });
  }
  if (input.encoder->categories().empty()) return false;
  const auto text = AsText(table, *table.Find(input.column));
  const auto shares_it = [&](std::size_t row) {
    return text->codes[row] == text->codes[outliers[0].row];
  };
  return std::ranges::all_of(outliers, shares_it, &Outlier::row) && few(shares_it);
}

// The farthest come first. Several outlying targets that an input sets apart are a rare event, such
// as a holiday, and no mistake, so no cell of their rows is listed.
std::vector<Cell> UnexplainedOutliers(std::span<const Scan> scans, const Preprocessor& model,
                                      const Table& table, const Rows& rows) {
  std::vector<Cell> cells;
  std::set<std::uint32_t> explained;
  for (const Scan& scan : scans) {
    const std::vector<Outlier> outliers = scan.finder->Outliers();
    const bool is_event =
        !scan.input && outliers.size() > 1 &&
        std::ranges::any_of(model.inputs.features, [&](const FeatureColumn& input) {
          return SetsApart(input, outliers, model, table, rows);
        });
    for (const Outlier& outlier : outliers) {
      cells.push_back({&scan, outlier});
      if (is_event) explained.insert(outlier.row);
    }
  }
  std::erase_if(cells, [&](const Cell& cell) { return explained.contains(cell.outlier.row); });
  std::ranges::stable_sort(cells, std::greater(),
                           [](const Cell& cell) { return cell.outlier.ratio; });
  return cells;
}

// For each regression target, the cell of a row that the line through the other rows misses by far.
// The rows of `known` take no part.
std::vector<Cell> InfluentialCells(std::span<const Scan> scans, std::span<const Cell> known,
                                   Rows rows) {
  std::erase_if(rows.indices, [&](std::uint32_t row) {
    return std::ranges::any_of(known, [&](const Cell& cell) { return cell.outlier.row == row; });
  });
  std::vector<TargetValues> columns;
  for (const Scan& scan : scans) {
    if (scan.input) columns.push_back(scan.values);
  }
  const std::size_t inputs = columns.size();
  columns.emplace_back();
  std::vector<Cell> cells;
  for (const Scan& target : scans.subspan(inputs)) {
    columns.back() = target.values;
    if (const auto found = FindInfluentialRow(columns, rows)) {
      cells.push_back({found->column < inputs ? &scans[found->column] : &target, found->outlier});
    }
  }
  return cells;
}

// How many rows each class can spare; all rows are one class if the target is a number. A rare
// class may be told by nothing but its outliers, so it must keep most of them.
std::vector<std::size_t> SpareRows(const Preprocessor& model, const Rows& rows,
                                   const std::function<std::size_t(std::size_t)>& class_of) {
  constexpr double kFewestRows = 5;
  constexpr double kShare = 0.05;
  const TargetEncoder& target = model.targets[0];
  std::vector<double> sizes = target.classes.empty() ? std::vector{1.0} : target.baseline;
  for (double& size : sizes) size *= static_cast<double>(model.info.training_rows);
  for (const std::size_t row : rows) ++sizes[class_of(row)];
  std::vector<std::size_t> spare(sizes.size());
  std::ranges::transform(sizes, spare.begin(), [](double size) {
    return size < kFewestRows ? 0 : static_cast<std::size_t>(std::max(1.0, kShare * size));
  });
  return spare;
}

void Name(const Cell& cell, const Table& table, EncodingWarnings& notes) {
  const std::size_t row = cell.outlier.row;
  const Column* column = table.Find(cell.scan->column);
  const auto* text = column != nullptr ? std::get_if<TextColumn>(&column->cells) : nullptr;
  Strays one;
  one.Add(row,
          text != nullptr ? std::string((*text)[row]) : NumberToString(cell.scan->values[row]));
  notes.Add(kOutlierCell, table, cell.scan->column, one);
}

}  // namespace

OutlierRows::OutlierRows(const Preprocessor& model, const Table& table, const Rows& rows,
                         Search search, ThreadPool& pool, EncodingWarnings& notes)
    : ranges_(model.inputs.features.size()) {
  const std::vector<TargetValues> targets = ReadTargets(table, model.targets, {});
  const bool detect = search != Search::kNone;
  std::vector<Scan> scans = ScansOf(model, table, targets, detect);
  Read(scans, rows, pool);

  std::vector<Cell> cells =
      detect ? UnexplainedOutliers(scans, model, table, rows) : std::vector<Cell>();
  if (search == Search::kResiduals && !scans.empty() && !scans.back().input) {
    Append(cells, InfluentialCells(scans, cells, rows));
  }
  if (!cells.empty()) {
    const auto class_of = [&](std::size_t row) {
      return model.targets[0].classes.empty()
                 ? 0
                 : static_cast<std::size_t>(std::max(targets[0][row], 0.0));
    };
    std::vector<std::size_t> spare = SpareRows(model, rows, class_of);
    for (const Cell& cell : cells) {
      std::size_t& left = spare[class_of(cell.outlier.row)];
      if (left == 0 && !rows_.contains(cell.outlier.row)) continue;
      if (rows_.insert(cell.outlier.row).second) --left;
      columns_.insert(cell.scan->column);
      Name(cell, table, notes);
    }
  }

  for (Scan& scan : scans) {
    if (!scan.input) continue;
    if (HasOutlier(scan.column)) {
      scan.range = {};
      for (const std::size_t row : Others(rows)) scan.range.Add(scan.values[row]);
    }
    ranges_[*scan.input] = scan.range;
  }
}

Rows OutlierRows::Others(const Rows& rows) const {
  Rows others = rows;
  std::erase_if(others.indices, [&](std::uint32_t row) { return rows_.contains(row); });
  return others;
}

void OutlierRows::WidenRanges(InputEncoder& inputs) const {
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    FeatureColumn& input = inputs.features[i];
    if (!input.HasRange()) continue;
    input.range.Add(ranges_[i].low);
    input.range.Add(ranges_[i].high);
  }
}

void OutlierRows::LeaveOut(const Rows& rows, Examples& examples) const {
  if (rows_.empty()) return;
  examples.weights.resize(rows.size(), 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!rows_.contains(rows.indices[i])) continue;
    examples.mean_weight -=
        std::exchange(examples.weights[i], 0) / static_cast<double>(rows.size());
  }
}

void BoundUnweightedRows(Examples& examples) {
  constexpr float kLargestInput = 1e9;
  const std::size_t targets = examples.outputs.size();
  const std::size_t numbers = examples.inputs.shape.numbers;
  for (std::size_t row = 0; row < examples.weights.size(); ++row) {
    if (examples.weights[row] > 0) continue;
    for (std::size_t t = 0; t < targets; ++t) {
      if (!examples.outputs[t].is_classification()) examples.targets[row * targets + t] = 0;
    }
    for (float& input : std::span(examples.inputs.numbers).subspan(row * numbers, numbers)) {
      input = std::clamp(input, -kLargestInput, kLargestInput);
    }
  }
}

}  // namespace lamella
