#include "svm/learner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "svm/inputs.h"
#include "svm/options.h"
#include "svm/predictor.h"
#include "svm/trainer.h"

namespace lamella::svm {
namespace {

using enum Formulation;

// The default epsilon, as a fraction of the target's spread.
constexpr double kEpsilonInSpreads = 0.05;

// Any C that no coefficient reaches gives the hard margin. With a larger C than this, rounding
// would hide the margin.
constexpr double kCostOfHardMargin = 1e12;

// One-hot features are sparse here, so a category costs nothing in the rows that lack it.
constexpr std::size_t kMaxCategories = 250'000;

// Returns the number of classes in a target's SvmModel, which is 1 unless it is a classifier.
std::size_t ClassesOf(Formulation formulation, std::size_t classes) {
  return IsClassification(formulation) ? classes : 1;
}

// Spot-checks a precomputed kernel. If its columns are not in the order of its rows, almost any
// pair of values shows it.
void RequireSymmetry(const RowSource& rows) {
  RowBuffer buffer;
  const auto input = [&](std::size_t row, double index) {
    const auto [indices, values] = rows.get(row, buffer);
    const auto found = std::ranges::lower_bound(indices, index);
    return found != indices.end() && *found == index ? values[found - indices.begin()] : 0;
  };
  const auto value = [&](std::size_t i, std::size_t j) { return input(i, input(j, 0)); };
  for (std::size_t i = 0; i + 1 < rows.rows; i += 1 + rows.rows / 100) {
    const double there = value(i, i + 1);
    const double back = value(i + 1, i);
    const double size = std::abs(there) + std::abs(value(i, i)) + std::abs(value(i + 1, i + 1));
    if (std::abs(there - back) <= 1e-3 * size) continue;
    Fail(
        "the precomputed kernel is not symmetric: two rows give each other {:g} and {:g}; its "
        "columns must be in the order of its rows",
        there, back);
  }
}

void RequireMargins(const TrainResult& training) {
  for (const SolveStats& run : training.runs) {
    if (run.has_margin || run.stop != StopReason::kConverged) continue;
    if (training.model.formulation == kOneClass) {
      Fail(
          "the rows surround the origin of this kernel, so no boundary sets them apart; use "
          "--kernel rbf");
    }
    Fail("--nu is too small for the overlap of the classes, and leaves no margin; raise it");
  }
}

void RequireHardMargins(const TrainResult& training) {
  if (std::ranges::all_of(training.runs, [](const SolveStats& run) { return run.bounded == 0; })) {
    return;
  }
  Fail("there is no hard margin, since this kernel cannot {}; give a finite --cost",
       IsRegression(training.model.formulation) ? "fit every row to within --epsilon"
                                                : "separate the classes");
}

// Returns the training rows that are support vectors of any head, each once, and renumbers the
// heads' support vectors as indices into that list.
std::vector<std::uint32_t> PoolSupport(std::span<Head> heads, std::size_t rows) {
  constexpr std::uint32_t kUnused = UINT32_MAX;
  std::vector<std::uint32_t> support_rows;
  std::vector<std::uint32_t> places(rows, kUnused);
  for (Head& head : heads) {
    for (std::uint32_t& row : head.support) {
      if (places[row] == kUnused) {
        places[row] = static_cast<std::uint32_t>(support_rows.size());
        support_rows.push_back(row);
      }
      row = places[row];
    }
  }
  return support_rows;
}

// With a precomputed kernel, a support vector needs only feature 0, which is its column's index.
RowSource FirstInputs(const RowSource& rows) {
  return {rows.rows, 1, [rows](std::size_t row, RowBuffer& buffer) {
            const SparseRow entries = rows.get(row, buffer);
            return SparseRow{entries.indices.first(1), entries.values.first(1)};
          }};
}

Head HeadOf(TrainResult training) {
  Head head{std::move(training.model), std::move(training.support)};
  for (const SolveStats& run : training.runs) {
    head.gap = std::max(head.gap, run.gap);
    if (run.objective) head.objectives.push_back(*run.objective);
  }
  if (head.objectives.size() < training.runs.size()) head.objectives.clear();
  return head;
}

// Carries the kernel cache and the last optima of each target from one value of C to the next.
struct SvmWarmStart : WarmStart {
  std::vector<TrainerState> targets;
};

class SvmLearner : public BatchLearner, public WarmStartable {
 public:
  explicit SvmLearner(KernelFunction custom) : custom_(std::move(custom)) {
    if (custom_) options_.kernel = KernelKind::kCustom;
  }

  std::vector<Option> Declare() override { return options_.Declare(); }

  void CheckOptions() const override {
    if (custom_ && options_.kernel != KernelKind::kCustom) {
      Fail<UsageError>("give a kernel function or the {} kernel, not both", Name(options_.kernel));
    }
    options_.Check();
  }

  [[nodiscard]] LearnerTraits traits() const override {
    const bool affine =
        options_.kernel == KernelKind::kLinear || options_.kernel == KernelKind::kPolynomial;
    LearnerTraits traits{
        .encoding = {.numbers = affine ? NumberEncoding::kAffine : NumberEncoding::kCompressed,
                     .constants = ConstantInputs::kKeptIfUnscaled,
                     .target_scaling = TargetScaling::kRobust,
                     .max_categories = kMaxCategories},
        .targets = options_.one_class ? AcceptedTargets::kNone : AcceptedTargets::kAny,
        .probabilities = options_.probability,
        .convex = true};
    if (options_.kernel == KernelKind::kPrecomputed) {
      traits.encoding.numbers = NumberEncoding::kKernelMatrix;
    }
    return traits;
  }

  [[nodiscard]] SearchSpace Space() const override {
    return {.dimensions = {{"cost", 0.1, 300, 8, 0.3},
                           {"gamma", 0.02, 30, 5},
                           {"nu", 0.1, 1.5, 0.5},
                           {"epsilon", 0.2, 8, 3}},
            .path = "cost",
            .for_probabilities = {{"probability", "true"}},
            .rows_exponent = 2};
  }

  [[nodiscard]] std::unique_ptr<WarmStart> NewWarmStart() const override {
    return std::make_unique<SvmWarmStart>();
  }

  [[nodiscard]] FittedPredictor Fit(const Examples& training, const Examples* /*validation*/,
                                    const FitContext& context) const override {
    FitMonitor monitor(context.pool.control(), context.seconds);
    Options options = Resolved(training);
    const bool precomputed = options.kernel == KernelKind::kPrecomputed;
    const RowSource vectors = precomputed ? KernelRowsOf(training.inputs, training.kernel_columns)
                                          : RowsOf(training.inputs);
    if (precomputed) RequireSymmetry(vectors);
    for (const OutputSpec& output : training.outputs) {
      monitor.AddPlanned(
          CountProblems(options.FormulationFor(output), output.classes(), options.probability));
    }

    std::vector<Head> heads;
    FitReport report{.stop = StopReason::kConverged};
    for (std::size_t target = 0; target < training.outputs.size(); ++target) {
      TrainResult trained = TrainOne(training, vectors, target, options, context, monitor);
      RequireMargins(trained);
      if (options.HasHardMargin()) RequireHardMargins(trained);
      report.stop = Worse(report.stop, trained.stop);
      for (const SolveStats& run : trained.runs) report.steps.push_back(run.steps);
      heads.push_back(HeadOf(std::move(trained)));
    }
    const std::vector<std::uint32_t> support_rows = PoolSupport(heads, training.rows());
    Inputs support = precomputed
                         ? CopyOf(FirstInputs(vectors.Only(support_rows)), 1)
                         : CopyOf(vectors.Only(support_rows), training.inputs.shape.numbers);
    return {.predictor = MakePredictor(std::move(heads), std::move(support), context.pool),
            .settings = Values(options.Declare()),
            .report = report,
            .support = support_rows};
  }

  [[nodiscard]] std::unique_ptr<const Predictor> Restore(const InputShape& inputs,
                                                         const OutputSpecs& targets,
                                                         const Tensors& tensors) const override {
    std::vector<Head> heads;
    for (const OutputSpec& output : targets) {
      const std::size_t classes = output.classes();
      if (classes > kMaxClasses || (options_.one_class && classes != 2)) {
        Fail("an SVM with these options cannot have {} classes", classes);
      }
      SvmModel model{options_.FormulationFor(output), KernelOf(options_)};
      model.support_counts.resize(ClassesOf(model.formulation, classes));
      if (options_.probability) model.sigmoids.resize(PairsOf(model.classes()));
      heads.push_back({std::move(model)});
    }
    Inputs support = ReadTensors(tensors, inputs, heads);
    const Control alone{.threads = 1};
    ThreadPool pool(alone);
    return MakePredictor(std::move(heads), std::move(support), pool);
  }

 private:
  // Returns the options with their defaults filled in. Throws UsageError for an option that applies
  // to none of the targets.
  [[nodiscard]] Options Resolved(const Examples& training) const {
    const auto any = [&](auto... formulations) {
      return std::ranges::any_of(training.outputs, [&](const OutputSpec& output) {
        return ((options_.FormulationFor(output) == formulations) || ...);
      });
    };
    const auto refuse = [](bool unused, std::string_view option, const char* why) {
      if (unused) Fail<UsageError>("--{} {}", option, why);
    };
    constexpr const char* kForClasses = "is for a target with classes; see --task";
    const bool classes = any(kCSvc, kNuSvc);
    const bool costs = any(kCSvc, kEpsilonSvr, kNuSvr);
    refuse(options_.probability && !classes, "probability", kForClasses);
    refuse(options_.squared_hinge && !classes, "loss", kForClasses);
    refuse(options_.epsilon && !any(kEpsilonSvr), "epsilon", "is for regression; see --task");
    refuse(options_.cost && !costs, "cost", "does not apply to nu-SVC, where --nu takes its place");
    refuse(options_.kernel == KernelKind::kCustom && !custom_, "kernel",
           "custom needs a function, which only a C++ program can pass");

    Options options = options_;
    if (costs && !options.cost) options.cost = 1;
    if (any(kCSvc) && !options.squared_hinge) options.squared_hinge = false;
    if (options.one_class && !options.nu) options.nu = 0.1;
    const bool polynomial = options.kernel == KernelKind::kPolynomial;
    if (polynomial && !options.degree) options.degree = 3;
    if (HasCoef0(options.kernel) && !options.coef0) options.coef0 = polynomial ? 1 : -1;
    if (HasGamma(options.kernel) && !options.gamma) {
      const InputScale scale = InputScaleOf(training);
      const double size = options.kernel == KernelKind::kRbf ? scale.variance : scale.mean_square;
      // A sigmoid kernel is close to positive definite only while its argument stays below zero.
      const double numerator = options.kernel == KernelKind::kSigmoid ? 0.1 : 1;
      options.gamma = size > 0 ? numerator / size : 1;
    }
    return options;
  }

  [[nodiscard]] Kernel KernelOf(const Options& options) const {
    const KernelFunction absent = [](auto, auto) -> double {
      Fail("this model has a custom kernel; in C++, pass the function to Model::Load");
    };
    return {options.kernel, options.gamma.value_or(1), options.coef0.value_or(0),
            options.degree.value_or(1), custom_ ? custom_ : absent};
  }

  // Trains the SVM of one target. If it is the only target, `options` records the epsilon used.
  TrainResult TrainOne(const Examples& training, const RowSource& vectors, std::size_t target,
                       Options& options, const FitContext& context, FitMonitor& monitor) const {
    const bool hard = options.HasHardMargin();
    SolverParams params{.formulation = options.FormulationFor(training.outputs[target]),
                        .cost = hard ? kCostOfHardMargin : options.cost.value_or(1),
                        .nu = options.nu.value_or(1),
                        .squared_hinge = !hard && options.squared_hinge.value_or(false),
                        .tolerance = options.tolerance,
                        .scales_tolerance = true,
                        .max_steps = options.steps};
    Dataset data{vectors, ClassesOf(params.formulation, training.outputs[target].classes())};
    for (std::size_t row = 0; row < training.rows(); ++row) {
      data.targets.push_back(training.TargetsOf(row)[target]);
      data.weights.push_back(training.Weight(row));
    }
    if (params.formulation == kEpsilonSvr) {
      const double unit = training.units[target];
      params.epsilon =
          options.epsilon ? *options.epsilon / unit : kEpsilonInSpreads * training.spreads[target];
      if (training.outputs.size() == 1 && !options.epsilon) options.epsilon = params.epsilon * unit;
    }

    TrainerState* warm_start = nullptr;
    if (context.warm_start != nullptr) {
      auto& all = dynamic_cast<SvmWarmStart&>(*context.warm_start).targets;
      all.resize(training.outputs.size());
      warm_start = &all[target];
    }
    Trainer trainer(data, KernelOf(options), params, options.cache, context.pool, monitor,
                    warm_start);
    trainer.CheckFeasible();
    std::vector<std::uint32_t> rows(training.rows());
    std::iota(rows.begin(), rows.end(), 0);
    if (!options.probability || !IsClassification(params.formulation)) return trainer.Train(rows);
    const auto folds = context.folds(kFolds);
    return trainer.Train(rows, [&](RowList pair) { return Gathered(folds, pair); });
  }

  Options options_;
  KernelFunction custom_;
};

}  // namespace

std::unique_ptr<Learner> MakeSvm(KernelFunction custom) {
  return std::make_unique<SvmLearner>(std::move(custom));
}

}  // namespace lamella::svm
