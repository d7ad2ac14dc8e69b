#include "pnn/learner.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "pnn/trainer.h"

namespace lamella::pnn {
namespace {

// One-hot features are sparse here, so a category costs nothing in the rows that lack it.
constexpr std::size_t kMaxCategories = 250'000;

// Joins the targets' predictions for the rows that all of them have.
OutOfFold Joined(const std::vector<OutOfFold>& parts, const OutputSpecs& targets) {
  OutOfFold joined;
  for (const std::uint32_t row : parts[0].rows) {
    const auto has_row = [&](const OutOfFold& part) {
      return std::ranges::binary_search(part.rows, row);
    };
    if (!std::ranges::all_of(parts, has_row)) continue;
    joined.rows.push_back(row);
    for (std::size_t i = 0; const OutOfFold& part : parts) {
      const std::size_t width = targets[i++].Width();
      const auto at = std::ranges::lower_bound(part.rows, row) - part.rows.begin();
      Append(joined.outputs, std::span(part.outputs).subspan(at * width, width));
    }
  }
  return joined;
}

class PnnLearner : public BatchLearner {
 public:
  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override {
    if (!options_.sigma) return;
    const Options defaults;
    const Message where = MakeMessage("with --sigma, which leaves no widths to fit");
    if (options_.sigma_penalty != defaults.sigma_penalty) {
      throw InapplicableOption("sigma-penalty", where);
    }
    if (options_.tolerance != defaults.tolerance) throw InapplicableOption("tolerance", where);
  }

  [[nodiscard]] LearnerTraits traits() const override {
    return {.encoding = {.max_categories = kMaxCategories},
            .validation = ValidationUse::kLeaveOneOut,
            .convex = true};  // its loss is not, but its search always has the same start
  }

  [[nodiscard]] SearchSpace Space() const override {
    SearchSpace space{.dimensions = {{"centres", 0.1, 4, 3, 1}}, .rows_exponent = 1.5};
    if (!options_.sigma) {
      space.dimensions.insert(space.dimensions.begin(), {"sigma-penalty", 0.03, 100, 8});
    }
    return space;
  }

  [[nodiscard]] FittedPredictor Fit(const Examples& training, const Examples* /*validation*/,
                                    const FitContext& context) const override {
    FitMonitor monitor(context.pool.control(), context.seconds);
    monitor.AddPlanned(training.outputs.size());
    WidthLayout layout(training.inputs.shape);
    std::vector<Head> heads;
    std::vector<OutOfFold> predictions;
    FitReport report{.stop = StopReason::kConverged};
    for (std::size_t target = 0; target < training.outputs.size(); ++target) {
      const TrainingSet set(training, target, context.groups);
      TrainResult trained = Train(set, layout, options_, context.seed, context.pool, monitor);
      heads.push_back(std::move(trained.head));
      predictions.push_back(std::move(trained.out_of_fold));
      report.stop = Worse(report.stop, trained.stop);
      report.steps.push_back(trained.steps);
      monitor.AddFinished(1);
    }
    // A limit that does not bind stays "auto", so that a search leaves it alone.
    Options used = options_;
    if (std::cmp_greater(training.rows(), used.MostCentres())) used.centres = used.MostCentres();
    return {.predictor = MakePredictor(std::move(heads), std::move(layout)),
            .settings = Values(used.Declare()),
            .report = report,
            .out_of_fold = Joined(predictions, training.outputs)};
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const OutputSpecs& targets,
                                                         const Tensors& tensors) const override {
    std::vector<Head> heads = ReadHeads(tensors, inputs, targets);
    return MakePredictor(std::move(heads), WidthLayout(inputs));
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<Learner> MakePnn() { return std::make_unique<PnnLearner>(); }

}  // namespace lamella::pnn
