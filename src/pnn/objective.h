#pragma once

// The widths minimise the loss of predicting training rows from other rows.

#include <span>
#include <vector>

#include "pnn/pattern_layer.h"
#include "pnn/training_set.h"
#include "pnn/widths.h"

namespace lamella::pnn {

// The negative log-likelihood of a row, on average. For classes that is the log loss. For
// regression it is half the logarithm of the mean squared error, which is the likelihood of normal
// errors with their best variance, so one tolerance and one penalty suit both.
class HeldOutLoss {
 public:
  // The loss is on the rows of `predicted`. Keeps references to all but the exclusions.
  HeldOutLoss(const TrainingSet& set, const Sample& predicted, const Centres& centres,
              std::vector<Exclusion> exclusions, const WidthLayout& layout, svm::Workers& workers);

  // Returns the loss, and writes its gradient. Both are zero if no row can be predicted.
  double operator()(std::span<const double> log_widths, std::span<double> gradient);

 private:
  // Weighted sums over the rows of one tile.
  struct Sums {
    double weight = 0;
    double loss = 0;
    std::vector<double> gradient;
  };

  [[nodiscard]] Sums OfTile(IndexRange range, svm::Workers::Workspace& workspace) const;

  const TrainingSet& set_;
  const Sample& predicted_;
  std::vector<Exclusion> exclusions_;
  const WidthLayout& layout_;
  svm::Workers& workers_;
  svm::RowSource rows_;
  PatternLayer layer_;
};

}  // namespace lamella::pnn
