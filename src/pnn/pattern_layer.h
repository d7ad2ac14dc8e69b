#pragma once

// The pattern layer of Specht's nets has a Gaussian unit for each centre c:
//
//     k(x, c) = weight_c exp(-1/2 sum_j ((x_j - c_j) / sigma_j)^2)
//
// A class's probability is its centres' share of the sum of k, and a regression's prediction is the
// mean of the centres' targets, weighted by k. The factor that depends on x alone cancels in both,
// so an exponent is a dot product plus an offset, and the SVM's tiles compute it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "features/examples.h"
#include "ir/program.h"
#include "kernels/svm/parzen.h"
#include "svm/kernel/packed_rows.h"
#include "svm/kernel/workers.h"

namespace lamella::pnn {

// The centres for one target: training rows, or the means of clusters of them. There is at least
// one.
struct Centres {
  Inputs inputs;                // as svm::CopyOf lays them out
  std::vector<double> targets;  // scaled numbers, or class indices in ascending order
  std::vector<double> weights;  // all positive
  // The least probability of each class, which keeps the log loss finite. Empty for regression.
  std::vector<double> floors;
};

// A row is predicted without the centres that share one of its keys.
struct Exclusion {
  std::vector<double> of_rows;
  std::vector<double> of_centres;
};

class PatternLayer {
 public:
  class Pass;

  // Keeps a reference to the centres. `sigmas` has an element for each input.
  PatternLayer(const Centres& centres, std::span<const double> sigmas);

  void SetSigmas(std::span<const double> sigmas);

  // The number of outputs: one for each class, or one for regression.
  [[nodiscard]] std::size_t outputs() const { return std::max<std::size_t>(classes(), 1); }

  // The approximate CPU cycles to predict so many rows.
  [[nodiscard]] double Cycles(std::size_t rows) const;

  // Returns rows x outputs() values. They are NaN for a row that excludes every centre.
  [[nodiscard]] std::vector<float> Predict(const svm::RowSource& rows, svm::Workers& workers,
                                           std::span<const Exclusion> exclusions = {}) const;

  // Returns the centre with the largest k for each row.
  [[nodiscard]] std::vector<std::uint32_t> Nearest(const svm::RowSource& rows,
                                                   svm::Workers& workers) const;

  // Builds the outputs for the input vector `x`, in double.
  [[nodiscard]] ops::Value Lower(ops::Value x) const;

 private:
  class Tile;

  [[nodiscard]] std::size_t classes() const { return centres_.floors.size(); }
  // The class of a run of centres, or 0 for regression.
  [[nodiscard]] std::size_t ClassOf(IndexRange chunk) const;

  const Centres& centres_;
  // Subtracted from the numeric inputs, so that a large offset costs no precision.
  std::vector<double> origin_;
  svm::PackedRows<double> packed_;
  std::vector<std::uint32_t> all_;  // 0, 1, 2 and so on, for the centres and for a tile's rows
  std::vector<IndexRange> chunks_;  // runs of centres of one class, whose lines fit in L1 cache
  double above_floors_;             // 1 less the sum of the floors
  std::vector<double> precisions_;  // 1 / sigma^2 for each input
  std::vector<double> offsets_;     // log weight - 1/2 sum_j precision_j c_j^2 for each centre
};

// Up to 64 rows, multiplied by the precisions and loaded into a workspace's tile.
class PatternLayer::Tile {
 public:
  Tile(const PatternLayer& layer, const svm::RowSource& rows, IndexRange range,
       svm::Workers::Workspace& workspace);
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;

  // Writes the rows' dot products with some centres, as consecutive lines.
  void Dots(IndexRange chunk, double* lines) const;
  [[nodiscard]] kernels::SparseTile<double> values() const { return tile_.sparse(); }

 private:
  const PatternLayer& layer_;
  svm::PackedRows<double> packed_;
  svm::KernelTile<double>& tile_;
};

// The forward pass of up to 64 rows, each of which is a lane. It uses the workspace while it lives.
class PatternLayer::Pass {
 public:
  enum class Use { kOutputs, kGradient };

  Pass(const PatternLayer& layer, const svm::RowSource& rows, IndexRange range,
       svm::Workers::Workspace& workspace, std::span<const Exclusion> exclusions = {},
       Use use = Use::kOutputs);

  // False if every centre was excluded, so that the row has no outputs.
  [[nodiscard]] bool HasOutputs(std::size_t lane) const { return total_[lane] > 0; }
  [[nodiscard]] double Output(std::size_t lane, std::size_t output) const;

  // Returns the gradient of the sum over lanes of slopes[lane] * Output(lane, outputs[lane]), with
  // respect to the logarithm of each of `widths` widths. Requires Use::kGradient.
  [[nodiscard]] std::vector<double> Gradient(std::span<const double> slopes,
                                             std::span<const std::size_t> outputs,
                                             std::span<const std::uint32_t> group_of,
                                             std::size_t widths) const;

 private:
  // An output before the floors are applied.
  [[nodiscard]] double Share(std::size_t lane, std::size_t output) const;

  const PatternLayer& layer_;
  Tile tile_;
  double* lines_;                          // for the gradient: k for every centre
  std::vector<kernels::Line> tops_;        // for the gradient: what each chunk's exponents lack
  std::vector<kernels::ParzenSums> sums_;  // for each output
  kernels::Line top_;
  kernels::Line total_;
};

}  // namespace lamella::pnn
