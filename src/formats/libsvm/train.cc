// This file implements LIBSVM's svm-train.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>

#include "base/append.h"
#include "base/fail.h"
#include "features/rows.h"
#include "formats/libsvm/model.h"
#include "formats/libsvm/scores.h"
#include "lamella/formats/libsvm.h"
#include "svm/decision_evaluator.h"
#include "svm/trainer.h"

namespace lamella::libsvm {
namespace {

using enum svm::Formulation;

// As in LIBSVM, an option is checked only where it applies.
svm::SolverParams ParamsOf(const TrainOptions& options) {
  const auto require = [](bool holds, std::string_view fault) {
    if (!holds) Fail<UsageError>("{}", fault);
  };
  require(options.type >= 0 && options.type <= 4, "unknown svm type; -s takes 0 to 4");
  require(options.kernel >= 0 && options.kernel <= 4, "unknown kernel type; -t takes 0 to 4");
  const auto type = static_cast<svm::Formulation>(options.type);
  const auto kernel = static_cast<svm::KernelKind>(options.kernel);
  require(!HasGamma(kernel) || options.gamma >= 0, "gamma < 0");
  require(kernel != svm::KernelKind::kPolynomial || options.degree >= 0,
          "degree of polynomial kernel < 0");
  require(options.cache > 0, "cache_size <= 0");
  require(options.tolerance > 0, "eps <= 0");
  require(type == kNuSvc || type == kOneClass || options.cost > 0, "C <= 0");
  require(type == kCSvc || type == kEpsilonSvr || (options.nu > 0 && options.nu <= 1),
          "nu <= 0 or nu > 1");
  require(type != kEpsilonSvr || options.epsilon >= 0, "p < 0");
  for (const auto& weight : options.weights) require(weight.second >= 0, "a class weight < 0");
  return {.formulation = type,
          .cost = options.cost,
          .nu = options.nu,
          .epsilon = options.epsilon,
          .tolerance = options.tolerance,
          .shrinking = options.shrinking};
}

// Assigns rows to cross-validation folds exactly as LIBSVM does with glibc's unseeded rand(), so
// that a search over options sees the same scores with either program.
class FoldSplitter {
 public:
  FoldSplitter() { initstate_r(1, state_.data(), state_.size(), &generator_); }
  FoldSplitter(const FoldSplitter&) = delete;
  FoldSplitter& operator=(const FoldSplitter&) = delete;

  // Shuffles each stratum and divides it evenly among `count` folds. Returns each fold's rows.
  std::vector<std::vector<std::uint32_t>> Split(std::vector<std::vector<std::uint32_t>> strata,
                                                std::size_t count) {
    std::vector<std::vector<std::uint32_t>> folds(count);
    for (std::vector<std::uint32_t>& rows : strata) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        std::int32_t drawn = 0;
        random_r(&generator_, &drawn);
        std::swap(rows[i], rows[i + static_cast<std::size_t>(drawn) % (rows.size() - i)]);
      }
      for (std::size_t fold = 0; fold < count; ++fold) {
        const IndexRange part = IndexRange::Even(rows.size(), fold, count);
        Append(folds[fold], std::span(rows).subspan(part.begin, part.size()));
      }
    }
    return folds;
  }

 private:
  alignas(std::int32_t) std::array<char, 128> state_{};
  random_data generator_{};
};

std::string Summary(const svm::SolveStats& run, svm::Formulation formulation) {
  std::string text =
      fmt::format("*\noptimization {}, #iter = {}\n",
                  run.stop == StopReason::kConverged ? "finished" : "stopped", run.steps);
  if (run.equivalent_parameter) {
    text += fmt::format("{} = {:f}\n",
                        formulation == kNuSvc   ? "C"
                        : formulation == kNuSvr ? "epsilon"
                                                : "nu",
                        *run.equivalent_parameter);
  }
  return text + fmt::format("obj = {:f}, rho = {:f}\nnSV = {}, nBSV = {}\n",
                            run.objective.value_or(NAN), run.rho, run.support, run.bounded);
}

// The state of one run of svm-train.
class TrainCommand {
 public:
  TrainCommand(const std::filesystem::path& path, const TrainOptions& options,
               const Control& control)
      : options_(options),
        params_(ParamsOf(options)),
        pool_(control),
        monitor_(control),
        data_(Data::ReadFile(path, pool_)),
        columns_(data_),
        all_(Rows::First(data_.rows().size()).indices) {
    svm::Kernel kernel{static_cast<svm::KernelKind>(options.kernel), options.gamma, options.coef0,
                       options.degree};
    if (kernel.gamma == 0 && data_.highest_index() > 0) kernel.gamma = 1.0 / data_.highest_index();
    const bool precomputed = kernel.kind == svm::KernelKind::kPrecomputed;
    if (precomputed) data_.RequireSerials(data_.highest_index());
    dataset_.vectors = precomputed ? data_.KernelRows() : columns_.View(data_);
    dataset_.weights.assign(all_.size(), 1);
    dataset_.calibrates_as_libsvm = true;
    for (const Data::Row& row : data_.rows()) dataset_.targets.push_back(*row.labels);
    if (IsClassification(params_.formulation)) NumberClasses();
    trainer_.emplace(dataset_, kernel, params_, options.cache, pool_, monitor_);
    trainer_->CheckFeasible();
  }

  Trained Train() {
    const bool with_errors = options_.probability && IsRegression(params_.formulation);
    monitor_.AddPlanned(CountProblems(params_.formulation, dataset_.classes, options_.probability) +
                        (with_errors ? svm::kFolds : 0));
    Fit fit = FitOn(all_, options_.probability);
    try {
      if (with_errors && !monitor_.stopped()) fit.model.sigma = LaplaceScale();
      if (options_.probability && params_.formulation == kOneClass && !monitor_.stopped()) {
        fit.model.marks = DensityMarks(fit);
      }
    } catch (const Interrupted&) {
      monitor_.ShouldStop();  // the model is complete except for its probabilities
    }
    const Control to_the_end{.threads = pool_.control().threads};
    ThreadPool writers(to_the_end);
    return {
        WriteModel(fit.model, data_.View().Only(fit.support), monitor_.stopped() ? writers : pool_),
        printed_, monitor_.stopped()};
  }

  Printed CrossValidate(std::size_t folds) {
    const bool by_probability = options_.probability && IsClassification(params_.formulation);
    monitor_.AddPlanned(std::min(folds, all_.size()) *
                        CountProblems(params_.formulation, dataset_.classes, by_probability));
    const std::vector<double> predicted = OutOfFold(folds, by_probability);
    Scores scores;
    for (const std::uint32_t row : all_) scores.Add(predicted[row], *data_.rows()[row].labels);
    printed_.result = IsRegression(params_.formulation)
                          ? fmt::format(
                                "Cross Validation Mean squared error = {:g}\nCross Validation "
                                "Squared correlation coefficient = {:g}\n",
                                scores.MeanSquaredError(), scores.SquaredCorrelation())
                          : fmt::format("Cross Validation Accuracy = {:g}%\n", scores.Percent());
    return printed_;
  }

 private:
  struct Fit {
    Model model;
    std::vector<std::uint32_t> support;
  };

  // Numbers the classes as LIBSVM does: in order of first appearance, but with +1 before -1.
  void NumberClasses() {
    std::map<double, std::size_t> numbers;
    for (const std::uint32_t row : all_) {
      const double label = dataset_.targets[row];
      if (label != std::floor(label) || std::abs(label) > INT32_MAX) {
        Fail(
            "{}: the label {} is not a whole number that can name a class; for regression use -s 3",
            data_.Where(row), label);
      }
      if (numbers.try_emplace(label, labels_.size()).second) labels_.push_back(label + 0.0);
    }
    if (labels_ == std::vector<double>{-1, 1}) {
      std::swap(labels_[0], labels_[1]);
      std::swap(numbers[-1], numbers[1]);
    }
    if (labels_.size() == 1) printed_.warnings.emplace_back("training data in only one class.");
    std::vector<double> weights(labels_.size(), 1);
    for (const auto& [label, weight] : options_.weights) {
      if (!numbers.contains(label)) {
        printed_.warnings.push_back(
            fmt::format("class label {} specified in weight is not found", label));
      } else if (params_.formulation == kCSvc) {
        weights[numbers[label]] *= weight;
      }
    }
    dataset_.classes = labels_.size();
    for (const std::uint32_t row : all_) {
      const std::size_t number = numbers[dataset_.targets[row]];
      dataset_.targets[row] = static_cast<double>(number);
      dataset_.weights[row] = weights[number];
    }
  }

  Fit FitOn(svm::RowList rows, bool probability) {
    const bool classes = IsClassification(params_.formulation);
    const auto assign_folds = [&](svm::RowList pair) {
      std::vector<std::uint8_t> fold_of(pair.size());
      const auto folds = splitter_.Split({Rows::First(pair.size()).indices}, svm::kFolds);
      for (std::size_t fold = 0; fold < folds.size(); ++fold) {
        for (const std::uint32_t place : folds[fold]) {
          fold_of[place] = static_cast<std::uint8_t>(fold);
        }
      }
      return fold_of;
    };
    svm::TrainResult training =
        trainer_->Train(rows, probability && classes ? svm::Trainer::Folds(assign_folds) : nullptr);
    for (std::size_t i = 0; i < training.runs.size(); ++i) {
      for (const svm::SolveStats& run : training.fold_runs[i]) {
        Report(run);
        printed_.lines += fmt::format("Total nSV = {}\n", run.support);
      }
      Report(training.runs[i]);
    }
    if (classes) printed_.lines += fmt::format("Total nSV = {}\n", training.support.size());
    return {{std::move(training.model), labels_, probability && classes},
            std::move(training.support)};
  }

  void Report(const svm::SolveStats& run) {
    printed_.lines += Summary(run, params_.formulation);
    if (run.stop == StopReason::kConverged && !run.has_margin) {
      printed_.warnings.emplace_back("nu leaves no margin between two classes; raise -n");
    }
    if (run.stop != StopReason::kStalled && run.stop != StopReason::kStepLimit) return;
    printed_.warnings.push_back(fmt::format(
        "{}: it did not converge, and the gap is still {:.3g}; scale the data, or lower -c",
        run.stop == StopReason::kStalled ? "rounding stalled the solver"
                                         : "reaching max number of iterations",
        run.gap));
  }

  void Decide(const Fit& fit, svm::RowList rows, const svm::DecisionEvaluator::Sink& sink) {
    svm::DecisionEvaluator(fit.model.svm_model, dataset_.vectors.Only(fit.support), pool_)
        .Evaluate(dataset_.vectors.Only(rows), pool_, sink);
  }

  std::vector<double> OutOfFold(std::size_t count, bool by_probability) {
    if (all_.size() < 2) Fail("cross validation needs at least two rows");
    if (count > all_.size()) {
      printed_.warnings.push_back(
          fmt::format("# folds ({}) > # data ({}). Will use # folds = # data instead (i.e., "
                      "leave-one-out cross validation)",
                      count, all_.size()));
      count = all_.size();
    }
    const bool stratified = IsClassification(params_.formulation) && count < all_.size();
    std::vector<std::vector<std::uint32_t>> strata(stratified ? dataset_.classes : 1);
    for (const std::uint32_t row : all_) {
      strata[stratified ? static_cast<std::size_t>(dataset_.targets[row]) : 0].push_back(row);
    }
    const auto folds = splitter_.Split(std::move(strata), count);

    std::vector<double> predicted(all_.size());
    for (const std::vector<std::uint32_t>& held_out : folds) {
      std::vector<std::uint32_t> rest;
      for (const std::vector<std::uint32_t>& fold : folds) {
        if (&fold != &held_out) Append(rest, fold);
      }
      const Fit fit = FitOn(rest, by_probability);
      if (monitor_.stopped()) throw Interrupted();
      Decide(fit, held_out, [&](std::size_t i, std::span<const double> decisions) {
        std::vector<double> probabilities;
        predicted[held_out[i]] =
            fit.model.Predict(decisions, by_probability ? &probabilities : nullptr);
      });
    }
    return predicted;
  }

  // Returns the mean absolute out-of-fold error, ignoring errors beyond five standard deviations.
  double LaplaceScale() {
    std::vector<double> errors = OutOfFold(svm::kFolds, false);
    for (const std::uint32_t row : all_) {
      errors[row] = std::abs(errors[row] - dataset_.targets[row]);
    }
    const auto mean = [&] {
      return std::accumulate(errors.begin(), errors.end(), 0.0) /
             static_cast<double>(errors.size());
    };
    std::erase_if(errors, [far = 5 * std::sqrt(2) * mean()](double error) { return error > far; });
    printed_.lines += fmt::format("{} {:g}\n", kLaplaceLines, mean());
    return mean();
  }

  // Returns the midpoints of ten bins of the training rows' decision values, with five bins of
  // equal count on each side of zero (Que and Lin).
  std::vector<double> DensityMarks(const Fit& fit) {
    constexpr std::size_t kHalf = kDensityMarks / 2;
    std::vector<double> sorted(all_.size());
    Decide(fit, all_,
           [&](std::size_t row, std::span<const double> decisions) { sorted[row] = decisions[0]; });
    std::ranges::sort(sorted);
    const std::size_t below = std::ranges::lower_bound(sorted, 0.0) - sorted.begin();
    const std::size_t above = sorted.size() - below;
    if (std::min(below, above) < kHalf) {
      printed_.warnings.emplace_back(
          "number of positive or negative decision values <5; too few to do a probability "
          "estimation.");
      return {};
    }
    const auto edge = [&](std::size_t i) {
      if (i == kHalf) return 0.0;
      return sorted[i < kHalf ? i * below / kHalf : below - 1 + (i - kHalf) * above / kHalf];
    };
    std::vector<double> marks(kDensityMarks);
    for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = (edge(i) + edge(i + 1)) / 2;
    return marks;
  }

  const TrainOptions& options_;
  svm::SolverParams params_;
  ThreadPool pool_;
  FitMonitor monitor_;
  Data data_;
  FeatureMap columns_;
  std::vector<std::uint32_t> all_;
  std::vector<double> labels_;
  svm::Dataset dataset_;
  std::optional<svm::Trainer> trainer_;
  FoldSplitter splitter_;
  Printed printed_;
};

}  // namespace

Trained Train(const std::filesystem::path& data, const TrainOptions& options,
              const Control& control) {
  return TrainCommand(data, options, control).Train();
}

Printed CrossValidate(const std::filesystem::path& data, const TrainOptions& options,
                      std::int64_t folds, const Control& control) {
  if (folds < 2) Fail<UsageError>("n-fold cross validation: n must >= 2");
  return TrainCommand(data, options, control).CrossValidate(folds);
}

}  // namespace lamella::libsvm
