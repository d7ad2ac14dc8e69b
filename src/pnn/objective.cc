#include "pnn/objective.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"

namespace lamella::pnn {

HeldOutLoss::HeldOutLoss(const TrainingSet& set, const Sample& predicted, const Centres& centres,
                         std::vector<Exclusion> exclusions, const WidthLayout& layout,
                         svm::Workers& workers)
    : set_(set),
      predicted_(predicted),
      exclusions_(std::move(exclusions)),
      layout_(layout),
      workers_(workers),
      rows_(set.vectors().Only(predicted.rows)),
      layer_(centres, std::vector<double>(rows_.width, 1)) {}

HeldOutLoss::Sums HeldOutLoss::OfTile(IndexRange range, svm::Workers::Workspace& workspace) const {
  const PatternLayer::Pass pass(layer_, rows_, range, workspace, exclusions_,
                                PatternLayer::Pass::Use::kGradient);
  Sums sums;
  std::vector<double> slopes(range.size());
  std::vector<std::size_t> outputs(range.size());
  for (std::size_t lane = 0; lane < range.size(); ++lane) {
    if (!pass.HasOutputs(lane)) continue;
    const std::size_t row = predicted_.rows[range.begin + lane];
    const double weight = predicted_.weights[range.begin + lane];
    outputs[lane] = set_.LabelOf(row);
    const double output = pass.Output(lane, outputs[lane]);
    if (set_.classes() == 0) {
      const double error = output - set_.TargetOf(row);
      sums.loss += weight * error * error;
      slopes[lane] = 2 * weight * error;
    } else if (output > 0) {  // else its class's weight is too small for a double to hold its floor
      sums.loss -= weight * std::log(output);
      slopes[lane] = -weight / output;
    }
    sums.weight += weight;
  }
  sums.gradient = pass.Gradient(slopes, outputs, layout_.group_of(), layout_.size());
  return sums;
}

double HeldOutLoss::operator()(std::span<const double> log_widths, std::span<double> gradient) {
  using kernels::kTileWidth;
  layer_.SetSigmas(layout_.Sigmas(log_widths));
  std::vector<Sums> tiles(RoundUp(rows_.rows, kTileWidth) / kTileWidth);
  workers_.ForEachTile(rows_.rows, 2 * layer_.Cycles(rows_.rows),
                       [&](IndexRange range, svm::Workers::Workspace& workspace) {
                         tiles[range.begin / kTileWidth] = OfTile(range, workspace);
                       });
  Sums all;
  for (const Sums& tile : tiles) {
    all.weight += tile.weight;
    all.loss += tile.loss;
    AddMultiple(all.gradient, tile.gradient, 1);
  }
  std::ranges::fill(gradient, 0);
  if (all.weight == 0) return 0;

  double loss = all.loss / all.weight;
  double factor = 1 / all.weight;
  if (set_.classes() == 0) {
    // Errors below a ten-thousandth of the target's spread are not worth a narrower kernel.
    const double squared_error = loss + 1e-8 * set_.spread() * set_.spread();
    loss = std::log(squared_error) / 2;
    factor /= 2 * squared_error;
  }
  for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] = factor * all.gradient[i];
  return loss;
}

}  // namespace lamella::pnn
