#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "linear/convex.h"
#include "linear/learners.h"

namespace lamella::linear {
namespace {

Head Solve(const Convex& problem, Team& team, Watch& watch, FitReport& report) {
  const std::size_t units = UnitsFor(problem.classes());
  Head head{problem.classes(), std::vector<float>(problem.design.width() * units),
            std::vector<double>(units)};
  const auto solve = SuitsNewton(problem) ? SolveByNewton : SolveByAscent;
  double objective = 0;
  double gap = 0;
  for (const Outcome& outcome : solve(problem, head, team, watch)) {
    report.stop = Worse(report.stop,
                        outcome.stop == StopReason::kInterrupted ? watch.reason() : outcome.stop);
    report.epochs = std::max(report.epochs, outcome.epochs);
    objective += outcome.primal;
    gap = std::max(gap, outcome.gap);
  }
  if (!std::isfinite(objective)) Fail("the objective overflows; scale the inputs, or lower --cost");
  head.records = {{kObjective, VectorTensor(std::vector{objective})},
                  {kGap, VectorTensor(std::vector{gap})}};
  return head;
}

class ConvexLearner : public BatchLearner {
 public:
  explicit ConvexLearner(bool logistic) : logistic_(logistic) {}

  std::vector<Option> Declare() override {
    std::vector<Option> options = {
        BindNumber("cost", cost_, {.high = 1e100, .excludes_low = true},
                   "C: the price of a row's loss, against the penalty."),
        BindChoice("penalty", l1_, {{"l2", false}, {"l1", true}},
                   "On the weights. l1 makes many of them zero."),
        BindNumber("bias", bias_, Between(0, 1e10),
                   "The value of a constant input, whose weight is penalised too; 0 for none."),
        BindNumber("tolerance", tolerance_, {.high = 1, .excludes_low = true},
                   "It has converged when the objective is proved to be within this share of the "
                   "optimum."),
        BindNumber("epochs", epochs_, Between(1, 1e9), "The most passes over the rows."),
    };
    if (logistic_) return options;
    options.push_back(BindChoice("loss", squared_, {{"squared-hinge", true}, {"hinge", false}},
                                 "For a quantity, these are the squared and the absolute error."));
    options.push_back(BindNumber("epsilon", epsilon_, AtLeast(0),
                                 "Errors up to this cost nothing, in the target's own units."));
    return options;
  }

  [[nodiscard]] Needs needs() const override {
    return {.convex = true,
            .probabilities = logistic_,
            .classes = logistic_,
            .through_origin = bias_ == 0,
            .resists_outliers = !squared_,
            .most_levels = kMostLevels};
  }

  [[nodiscard]] SearchSpace Space() const override {
    SearchSpace space{{{"cost", 1e-3, 100, 0.1}, {.option = "penalty", .choices = {"l1", "l2"}}}};
    if (!logistic_) {
      space.dimensions.push_back({.option = "loss", .choices = {"hinge", "squared-hinge"}});
    }
    return space;
  }

  [[nodiscard]] Fitted Fit(const Examples& training, const Examples* /*validation*/,
                           const FitContext& context) const override {
    if (epsilon_ > 0 && std::ranges::count(training.classes, 0) == 0) {
      Fail<UsageError>("--epsilon is for regression; see --task");
    }
    RequireRoomForWeights(training.inputs.shape.Width(), training.classes, 3 * sizeof(float));
    Watch watch(context.team.control(), context.seconds);
    const Design design(training.inputs, false);
    FitReport report{.stop = StopReason::kConverged};
    std::vector<Head> heads;
    for (std::size_t target = 0; target < training.classes.size(); ++target) {
      const bool classes = training.classes[target] > 0;
      Convex problem{design, training, target,     Logistic(), l1_,
                     cost_,  bias_,    tolerance_, epochs_,    context.seed};
      if (!logistic_) {
        problem.loss = Hinge{squared_, classes, classes ? 0 : epsilon_ / training.units[target]};
      }
      heads.push_back(Solve(problem, context.team, watch, report));
    }
    return {MakePredictor(std::move(heads), {.logistic = logistic_}),
            Values(ConvexLearner(*this).Declare()), report};
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const TargetShape& targets,
                                                         const Tensors& tensors) const override {
    return MakePredictor(HeadsFrom(tensors, inputs.Width(), targets), {.logistic = logistic_});
  }

 private:
  bool logistic_;
  double cost_ = 1;
  bool l1_ = false;
  double bias_ = 1;
  double tolerance_ = 1e-3;
  std::int64_t epochs_ = 10'000;
  bool squared_ = true;
  double epsilon_ = 0;
};

}  // namespace

std::unique_ptr<Learner> MakeLogistic() { return std::make_unique<ConvexLearner>(true); }
std::unique_ptr<Learner> MakeLinearSvm() { return std::make_unique<ConvexLearner>(false); }

}  // namespace lamella::linear
