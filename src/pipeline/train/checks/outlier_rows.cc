#include "pipeline/train/checks/outlier_rows.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/append.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/infer/infer_column.h"
#include "features/outliers.h"
#include "pipeline/model/usable_rows.h"

namespace lamella {
namespace {

// Rows x columns, each with a mean of 0 and a variance of 1. A missing value is the mean.
Eigen::MatrixXd Standardised(std::span<const TargetValues> columns, const Rows& rows) {
  Eigen::MatrixXd matrix(rows.size(), columns.size());
  for (Eigen::Index j = 0; j < matrix.cols(); ++j) {
    auto column = matrix.col(j).array();
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) column[i] = columns[j][rows.indices[i]];
    const Eigen::ArrayX<bool> known = column.isFinite();
    const double mean =
        known.select(column, 0).sum() / std::max(static_cast<double>(known.count()), 1.0);
    column = known.select(column - mean, 0);
    const double deviation = std::sqrt(column.square().mean());
    if (deviation > 0) column /= deviation;
  }
  return matrix;
}

// A regression outlier. A wrong value need not lie far outside its column, but it still shows if
// the other rows follow a linear model closely and its own row does not.
struct InfluentialRow {
  Outlier outlier;     // the row, and how far its residual is from the others
  std::size_t column;  // the column in which the row is the most standard deviations out
};

// Fits the last of `columns` to the others by least squares, without the row that adds most error.
// Returns that row if its studentised residual is an outlier among the others' residuals, and large
// enough to harm a fit. A table of over ten million rows x columns^2 is not searched, since a value
// within the range of its column can do little harm among so many.
std::optional<InfluentialRow> FindInfluentialRow(std::span<const TargetValues> columns,
                                                 const Rows& rows) {
  constexpr std::size_t kMostWork = 10'000'000;
  constexpr double kRidge = 1e-8;      // for columns that depend on one another
  constexpr double kLeastHarm = 0.15;  // as a share of the other rows' squared error
  constexpr double kRounding = 1e-3;   // of the target's standard deviation
  const std::size_t width = columns.size();
  if (width < 2 || rows.size() < 4 * width || rows.size() * width * width > kMostWork) {
    return std::nullopt;
  }
  Eigen::MatrixXd x = Standardised(columns, rows);
  const Eigen::VectorXd y = x.rightCols(1);
  x.rightCols(1).setOnes();

  // With x'x = L L', the hat matrix is q' q for q = L^-1 x'.
  Eigen::MatrixXd gram = x.transpose() * x;
  gram.diagonal().array() += kRidge * static_cast<double>(rows.size());
  const Eigen::MatrixXd q = gram.llt().matrixL().solve(x.transpose());
  Eigen::VectorXd residuals = y - q.transpose() * (q * y);
  const Eigen::ArrayXd spare = 1 - q.colwise().squaredNorm().transpose().array();  // 1 - leverage
  if (!residuals.allFinite() || spare.minCoeff() <= 0) return std::nullopt;

  Eigen::Index worst = 0;
  const double harm = (residuals.array().square() / spare).maxCoeff(&worst);
  residuals += q.transpose() * q.col(worst) * (residuals[worst] / spare[worst]);
  residuals[worst] = 0;
  if (harm < kLeastHarm * residuals.squaredNorm() || harm < kRounding * kRounding) {
    return std::nullopt;
  }

  residuals[worst] = std::sqrt(harm);
  OutlierFinder finder({residuals.begin(), residuals.end()}, rows.size(), {});
  for (Eigen::Index i = 0; i < residuals.size(); ++i) finder.Add(rows.indices[i], residuals[i]);
  const std::vector<Outlier> outliers = finder.Outliers();
  if (outliers.size() != 1 || outliers[0].row != rows.indices[worst]) return std::nullopt;

  Eigen::VectorXd distances = x.row(worst).cwiseAbs();
  distances.tail(1).setConstant(std::abs(y[worst]));
  Eigen::Index farthest = 0;
  distances.maxCoeff(&farthest);
  return InfluentialRow{outliers[0], static_cast<std::size_t>(farthest)};
}

// The state of the pass over one numeric column.
struct Scan {
  std::string column;
  TargetValues values;
  ValueRange earlier;                   // the range of rows that were seen before these
  std::optional<std::size_t> input;     // its index among the features; empty for a target
  ValueRange range;                     // of these rows
  std::optional<OutlierFinder> finder;  // empty if only the range is wanted
};

struct Cell {
  const Scan* scan;
  Outlier outlier;
};

// A sparse or dense column is judged by the largest magnitude in each row. The result has that
// value for each of `rows`, and 0 for the table's other rows. It is null for other kinds of column.
std::shared_ptr<const NumberColumn> LargestMagnitudes(const Column& column, const Table& table,
                                                      const Rows& rows) {
  const auto* sparse = std::get_if<SparseColumn>(&column.cells);
  const auto* dense = std::get_if<DenseColumn>(&column.cells);
  if (sparse == nullptr && dense == nullptr) return nullptr;
  std::vector<float> magnitudes(table.rows());
  for (const std::size_t row : rows) {
    const auto values =
        sparse != nullptr
            ? std::span(sparse->values)
                  .subspan(sparse->starts[row], sparse->starts[row + 1] - sparse->starts[row])
            : std::span(dense->values).subspan(row * dense->width, dense->width);
    float most = 0;
    for (const float value : values) most = std::max(most, std::abs(value));
    magnitudes[row] = most;
  }
  return NumberColumnOf(magnitudes);
}

// Lists the columns to read: the inputs first, and then the regression targets. Under a log link a
// large target is signal, such as a rare claim, so that target is not read.
std::vector<Scan> ScansOf(const Preprocessor& encoders, const Table& table, const Rows& rows,
                          std::span<const TargetValues> targets, bool detect) {
  std::vector<Scan> scans;
  for (std::size_t i = 0; i < encoders.inputs.features.size(); ++i) {
    const FeatureColumn& input = encoders.inputs.features[i];
    const Column& column = RequireColumn(table, input.column, "which the model needs");
    if (!detect && !input.encoder->has_range()) continue;
    // Only a series' known-ahead columns get a range, since a trend takes a lag out of any range.
    if (encoders.series && std::ranges::count(encoders.series->ahead, input.column) == 0) continue;
    auto numbers = input.NumbersIn(table, encoders.habits.style.missing);
    if (!numbers) numbers = LargestMagnitudes(column, table, rows);
    if (numbers) scans.push_back({input.column, TargetValues(numbers), input.range, i});
  }
  for (std::size_t i = 0; detect && i < targets.size(); ++i) {
    const TargetEncoder& target = encoders.targets[i];
    if (target.Output().is_classification() || target.regression.power) continue;
    scans.push_back({target.column, targets[i]});
  }
  return scans;
}

// Fills in the range of each scan and, with `detect`, its outlier finder.
void RunScans(std::span<Scan> scans, const Rows& rows, bool detect, ThreadPool& pool) {
  constexpr std::size_t kSampleSize = 63;
  const Rows sample = rows.Sample(kSampleSize);
  pool.ForEach(detect ? scans.size() : 0, [&](std::size_t i) {
    scans[i].finder.emplace(Gathered(scans[i].values, sample), rows.size(), scans[i].earlier);
  });
  const auto scan_block = [&](std::size_t i, std::span<const std::uint32_t> block) {
    Scan& scan = scans[i];
    ValueRange range = scan.range;  // a copy can stay in registers
    for (const std::uint32_t row : block) {
      const double value = scan.values[row];
      range.Add(value);
      if (detect) scan.finder->Add(row, value);
    }
    scan.range = range;
  };
  ForEachColumnBlock(scans.size(), rows, pool, scan_block);
}

// Whether an input sets these rows apart from all but a few others: by a threshold on its numbers,
// or by one of its categories.
bool SetsApart(const FeatureColumn& input, std::span<const Outlier> outliers,
               const Preprocessor& encoders, const Table& table, const Rows& rows) {
  const auto few = [&](const auto& is_among) {
    return std::cmp_less_equal(std::ranges::count_if(rows, is_among), 3 * outliers.size());
  };
  if (const auto numbers = input.NumbersIn(table, encoders.habits.style.missing)) {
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

// Lists the outlying cells, the farthest first. Several outlying targets that one input sets apart
// are a rare event, such as a holiday, and not a mistake, so no cell of their rows is listed.
std::vector<Cell> UnexplainedOutliers(std::span<const Scan> scans, const Preprocessor& encoders,
                                      const Table& table, const Rows& rows) {
  std::vector<Cell> cells;
  std::set<std::uint32_t> explained;
  for (const Scan& scan : scans) {
    const std::vector<Outlier> outliers = scan.finder->Outliers();
    const bool is_event =
        !scan.input && outliers.size() > 1 &&
        std::ranges::any_of(encoders.inputs.features, [&](const FeatureColumn& input) {
          return SetsApart(input, outliers, encoders, table, rows);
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

// For each regression target, finds a row that a linear regression through the other rows misses by
// far. The rows of `known` take no part.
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

// Returns how many rows each class may lose; for regression all rows are one class. A rare class
// may be recognisable only by its outliers, so it must keep most of its rows.
std::vector<std::size_t> SpareRows(const Preprocessor& encoders, const Rows& rows,
                                   const std::function<std::size_t(std::size_t)>& class_of) {
  constexpr double kFewestRows = 5;
  constexpr double kShare = 0.05;
  const TargetEncoder& target = encoders.targets[0];
  std::vector<double> sizes =
      target.Output().is_classification() ? target.baseline : std::vector{1.0};
  for (double& size : sizes) size *= static_cast<double>(encoders.info.training_rows);
  for (const std::size_t row : rows) ++sizes[class_of(row)];
  return Mapped(sizes, [](double size) {
    return size < kFewestRows ? 0 : static_cast<std::size_t>(std::max(1.0, kShare * size));
  });
}

void Report(const Cell& cell, const Table& table, EncodingWarnings& warnings) {
  const std::size_t row = cell.outlier.row;
  const Column* column = table.Find(cell.scan->column);
  const auto* text = column != nullptr ? std::get_if<TextColumn>(&column->cells) : nullptr;
  Strays one;
  one.Add(row,
          text != nullptr ? std::string((*text)[row]) : NumberToString(cell.scan->values[row]));
  warnings.Add(kOutlierCell, table, cell.scan->column, one);
}

}  // namespace

OutlierRows::OutlierRows(const Preprocessor& encoders, const Table& table, const Rows& rows,
                         Search search, ThreadPool& pool, EncodingWarnings& warnings)
    : ranges_(encoders.inputs.features.size()) {
  const std::vector<TargetValues> targets = ReadTargets(table, encoders.targets, {});
  const bool detect = search != Search::kNone;
  std::vector<Scan> scans = ScansOf(encoders, table, rows, targets, detect);
  RunScans(scans, rows, detect, pool);

  std::vector<Cell> cells =
      detect ? UnexplainedOutliers(scans, encoders, table, rows) : std::vector<Cell>();
  if (search == Search::kResiduals && !scans.empty() && !scans.back().input) {
    Append(cells, InfluentialCells(scans, cells, rows));
  }
  if (!cells.empty()) {
    const bool has_classes = encoders.targets[0].Output().is_classification();
    const auto class_of = [&](std::size_t row) {
      return has_classes ? static_cast<std::size_t>(std::max(targets[0][row], 0.0)) : 0;
    };
    std::vector<std::size_t> spare = SpareRows(encoders, rows, class_of);
    for (const Cell& cell : cells) {
      std::size_t& left = spare[class_of(cell.outlier.row)];
      if (left == 0 && !rows_.contains(cell.outlier.row)) continue;
      if (rows_.insert(cell.outlier.row).second) --left;
      columns_.insert(cell.scan->column);
      Report(cell, table, warnings);
    }
  }

  for (Scan& scan : scans) {
    if (!scan.input) continue;
    if (HasOutlier(scan.column)) {
      scan.range = {};
      for (const std::size_t row : Inliers(rows)) scan.range.Add(scan.values[row]);
    }
    ranges_[*scan.input] = scan.range;
  }
}

Rows OutlierRows::Inliers(const Rows& rows) const {
  Rows inliers = rows;
  std::erase_if(inliers.indices, [&](std::uint32_t row) { return rows_.contains(row); });
  return inliers;
}

void OutlierRows::WidenRanges(InputEncoder& inputs) const {
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    FeatureColumn& input = inputs.features[i];
    if (!input.encoder->has_range()) continue;
    input.range.Add(ranges_[i].low);
    input.range.Add(ranges_[i].high);
  }
}

Examples OutlierRows::Encode(const Preprocessor& encoders, const Table& table, const Rows& rows,
                             std::span<const double> class_weights, ThreadPool& pool,
                             EncodingWarnings& warnings) const {
  Examples examples = encoders.Encode(table, rows, class_weights, pool, warnings);
  ZeroWeights(rows, examples);
  // Only the outliers are out of range, and they have their own warning.
  warnings.Drop(kOutOfRange);
  return examples;
}

void OutlierRows::ZeroWeights(const Rows& rows, Examples& examples) const {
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
      const OutputSpec& output = examples.outputs[t];
      if (output.is_classification()) continue;
      examples.targets[row * targets + t] = output.regression().power == 2 ? 1 : 0;
    }
    if (!examples.inputs.exposures.empty()) {
      examples.inputs.exposures[row] = std::min(examples.inputs.exposures[row], kLargestInput);
    }
    for (float& input : std::span(examples.inputs.numbers).subspan(row * numbers, numbers)) {
      input = std::clamp(input, -kLargestInput, kLargestInput);
    }
  }
}

}  // namespace lamella
