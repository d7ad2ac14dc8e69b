#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "linear/convex/problem.h"
#include "linear/learners.h"
#include "linear/offset.h"

namespace lamella::linear {
namespace {

Head ZeroHead(const ConvexProblem& problem) {
  const std::size_t units = UnitsFor(problem.output());
  return {problem.output(), std::vector<float>(problem.design.width() * units),
          std::vector<double>(units)};
}

std::vector<SolveResult> Solve(const ConvexProblem& problem, Head& head) {
  return SuitsNewton(problem) ? SolveByNewton(problem, head) : SolveByDualAscent(problem, head);
}

// Returns the targets and row weights for one class against the rest. As in LIBLINEAR, rows of the
// other classes do not get their class weights. The features stay in the problem's DesignMatrix.
Examples OneVsRestExamples(const ConvexProblem& problem, std::size_t own) {
  const Examples& all = problem.examples;
  Examples binary{.inputs = {.shape = all.inputs.shape, .rows = all.rows()},
                  .outputs = {OutputSpec::Classes(2)}};
  for (std::size_t row = 0; row < all.rows(); ++row) {
    const auto label = static_cast<std::size_t>(problem.TargetOf(row));
    const double weight = all.Weight(row);
    binary.targets.push_back(label == own ? 1 : 0);
    binary.weights.push_back(label == own || weight == 0 ? weight
                                                         : weight / all.class_weights[label]);
  }
  return binary;
}

// With class weights, a row has a different cost for each unit, so each unit is solved on its own.
std::vector<SolveResult> SolveClassByClass(const ConvexProblem& problem, Head& head) {
  const std::size_t classes = problem.output().classes();
  std::vector<SolveResult> results;
  for (std::size_t k = 0; k < classes; ++k) {
    const Examples examples = OneVsRestExamples(problem, k);
    const ConvexProblem binary{
        ConvexOptions(problem), problem.design, examples,     0,
        problem.loss,           problem.seed,   problem.pool, problem.monitor};
    Head unit = ZeroHead(binary);
    Append(results, Solve(binary, unit));
    for (std::size_t i = 0; i < unit.weights.size(); ++i) {
      head.weights[i * classes + k] = unit.weights[i];
    }
    head.biases[k] = unit.biases[0];
  }
  return results;
}

// Moves the exposures and the best constant score into the targets and the weights. The solvers
// start from zero weights, which are then near the optimum at any scale of the target.
std::vector<SolveResult> SolveWithOffsets(const ConvexProblem& problem, Head& head) {
  const Examples& all = problem.examples;
  const double start = problem.free_intercept ? ConstantScore(all, problem.target) : 0;
  Examples shifted{.inputs = {.shape = all.inputs.shape, .rows = all.rows()},
                   .outputs = {problem.output()},
                   .monotone = all.monotone};
  shifted.targets.reserve(all.rows());
  shifted.weights.reserve(all.rows());
  for (std::size_t row = 0; row < all.rows(); ++row) {
    const auto [target, factor] = AbsorbOffset(all, row, problem.target, start);
    shifted.targets.push_back(static_cast<float>(target));
    shifted.weights.push_back(factor * all.Weight(row));
  }
  std::vector<SolveResult> results =
      Solve({ConvexOptions(problem), problem.design, shifted, 0, problem.loss, problem.seed,
             problem.pool, problem.monitor},
            head);
  head.biases[0] += start;
  return results;
}

// Solves for one target's weights, and adds the outcome to the report.
Head FitHead(const ConvexProblem& problem, FitReport& report) {
  const bool by_class =
      std::holds_alternative<Hinge>(problem.loss) && problem.examples.class_weights.size() > 2;
  const bool offsets = !problem.output().is_classification() && !problem.penalises_bias;
  const auto solve = by_class ? SolveClassByClass : offsets ? SolveWithOffsets : Solve;
  Head head = ZeroHead(problem);
  double objective = 0;
  double gap = 0;
  for (const SolveResult& result : solve(problem, head)) {
    const bool timed_out = result.stop == StopReason::kInterrupted && !problem.monitor.cancelled();
    report.stop = Worse(report.stop, timed_out ? StopReason::kTimeLimit : result.stop);
    report.epochs = std::max(report.epochs, result.epochs);
    objective += result.primal;
    gap = std::max(gap, result.gap);
  }
  if (!std::isfinite(objective)) Fail("the objective overflows; scale the inputs, or lower --cost");
  head.records = {{kObjective, VectorTensor(std::vector{objective})},
                  {kGap, VectorTensor(std::vector{gap})}};
  return head;
}

// The learner of logistic regression, the linear SVM and the other linear regressions, which differ
// only in their loss.
class ConvexLearner : public BatchLearner, public MonotoneConstrained {
 public:
  using Kind = RegressionLoss::Kind;

  explicit ConvexLearner(bool logistic)
      : logistic_(logistic),
        link_(logistic ? Link::kSoftmax : Link::kScores),
        options_{.penalises_bias = !logistic} {}

  std::vector<Option> Declare() override {
    std::vector<Option> options = {
        BindNumber("cost", options_.cost, {.high = 1e100, .excludes_low = true},
                   "C, the inverse strength of regularisation: a larger value fits the training "
                   "rows more closely."),
        BindChoice("penalty", options_.l1, {{"l2", false}, {"l1", true}},
                   "The penalty on the weights. l1 makes many of them exactly zero."),
        BindNumber("bias", options_.bias, Between(0, 1e10),
                   "The value of the constant feature whose weight is the intercept, or 0 for no "
                   "intercept. If the intercept is penalised, a larger value weakens its penalty."),
        BindNumber("tolerance", options_.tolerance, {.high = 1, .excludes_low = true},
                   "Stop when the duality gap is below this fraction of the objective."),
        BindNumber("epochs", options_.epochs, Between(1, 1e9),
                   "Maximum passes over the training rows."),
    };
    if (logistic_) {
      options.push_back(BindMultiClass(link_));
      options.push_back(BindFlag("penalise-bias", options_.penalises_bias,
                                 "Penalise the intercept like any weight. With --multi-class ovr, "
                                 "this is LIBLINEAR's objective."));
      return options;
    }
    std::vector<std::pair<std::string_view, std::optional<Kind>>> losses = {
        {"squared-hinge", Kind::kSquared}, {"hinge", std::nullopt}};
    losses.insert(losses.end(), kRegressionLossNames.begin(), kRegressionLossNames.end());
    options.push_back(BindChoice(
        "loss", loss_, losses,
        "The loss. For regression, squared-hinge means the squared error and hinge the absolute "
        "error. The others are only for regression, and do not penalise the intercept. Of those, "
        "poisson, gamma and tweedie have a log link."));
    options.push_back(BindNumber(
        "epsilon", epsilon_, AtLeast(0),
        "For regression, errors up to this size are not penalised. It is in the target's units."));
    Append(options, regression_.Declare());
    return options;
  }

  void CheckOptions() const override {
    Regression().Check();
    RefuseIf(epsilon_ > 0 && IsSmoothRegression(),
             "--epsilon is for --loss squared-hinge, hinge and absolute");
  }

  [[nodiscard]] LearnerTraits traits() const override {
    LearnerTraits traits{
        .encoding = {.numbers = NumberEncoding::kAffine,
                     .target_scaling = loss_ ? TargetScaling::kStandard : TargetScaling::kRobust,
                     .centre = options_.bias != 0,
                     .max_categories = kMaxCategories},
        .targets = logistic_ ? AcceptedTargets::kClasses : AcceptedTargets::kAny,
        .probabilities = logistic_,
        .convex = true};
    Regression().AdjustTraits(traits);
    return traits;
  }

  [[nodiscard]] SearchSpace Space() const override {
    SearchSpace space{{{"cost", 1e-3, 100, 0.1}, {.option = "penalty", .choices = {"l1", "l2"}}}};
    if (!logistic_) {
      space.dimensions.push_back({.option = "loss", .choices = {"hinge", "squared-hinge"}});
    }
    return space;
  }

  [[nodiscard]] FittedPredictor Fit(const Examples& training, const Examples* /*validation*/,
                                    const FitContext& context) const override {
    RefuseIf(epsilon_ > 0 && std::ranges::count(training.outputs, OutputSpec::Point()) == 0,
             "--epsilon is for regression; see --task");
    RequireRoomForWeights(training.inputs.shape.Width(), training.outputs, 3 * sizeof(float));
    FitMonitor monitor(context.pool.control(), context.seconds);
    const DesignMatrix design(training.inputs, false);
    FitReport report{.stop = StopReason::kConverged};
    ConvexOptions options = options_;
    if (Regression().kind != Kind::kSquared) options.penalises_bias = false;
    std::vector<Head> heads;
    heads.reserve(training.outputs.size());
    for (std::size_t target = 0; target < training.outputs.size(); ++target) {
      heads.push_back(FitHead({options, design, training, target, LossFor(training, target),
                               context.seed, context.pool, monitor},
                              report));
    }
    return {MakePredictor(std::move(heads), {.link = link_}),
            Values(ConvexLearner(*this).Declare()), report};
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const OutputSpecs& targets,
                                                         const Tensors& tensors) const override {
    return MakePredictor(HeadsFrom(tensors, inputs.Width(), targets), {.link = link_});
  }

 private:
  [[nodiscard]] RegressionLossOptions Regression() const {
    RegressionLossOptions regression = regression_;
    regression.kind = loss_.value_or(Kind::kSquared);
    return regression;
  }

  [[nodiscard]] bool IsSmoothRegression() const {
    return loss_ && loss_ != Kind::kSquared && loss_ != Kind::kAbsolute;
  }

  [[nodiscard]] decltype(ConvexProblem::loss) LossFor(const Examples& training,
                                                      std::size_t target) const {
    const OutputSpec output = training.outputs[target];
    const bool classes = output.is_classification();
    if (IsSmoothRegression()) return SmoothRegression{Regression().For(training, target)};
    if (!logistic_) {
      return Hinge{loss_ == Kind::kSquared, classes,
                   classes ? 0 : epsilon_ / training.units[target]};
    }
    if (output.classes() > 2 && link_ == Link::kSoftmax) return Softmax();
    return Logistic();
  }

  bool logistic_;
  Link link_;
  ConvexOptions options_;
  std::optional<Kind> loss_ = Kind::kSquared;  // none for the plain hinge
  RegressionLossOptions regression_;           // its kind is in loss_
  double epsilon_ = 0;
};

}  // namespace

std::unique_ptr<Learner> MakeLogistic() { return std::make_unique<ConvexLearner>(true); }
std::unique_ptr<Learner> MakeLinearSvm() { return std::make_unique<ConvexLearner>(false); }

}  // namespace lamella::linear
