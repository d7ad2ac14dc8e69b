#include "svm/predictor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "svm/decision_evaluator.h"
#include "svm/inputs.h"
#include "svm/options.h"

namespace lamella::svm {
namespace {

using ops::Value;

std::size_t WidthOf(const SvmModel& model) {
  return model.formulation == Formulation::kOneClass ? 2 : model.classes();
}

// An unknown category is one-hot encoded as all zeros, which puts it between the known categories.
// For a one-class SVM with the RBF kernel, this moves it as far from each of them as they are from
// one another.
double AdjustForUnknownCategories(const SvmModel& model, double decision,
                                  std::span<const std::uint32_t> codes) {
  const auto count = static_cast<double>(std::ranges::count(codes, kNoCategory));
  return decision + (decision + model.boundaries[0].rho) * std::expm1(-model.kernel.gamma * count);
}

Value LowerPrecomputedKernel(const Head& head, const Inputs& vectors, Value x) {
  std::vector<std::int32_t> inputs;
  for (const std::size_t row : head.support) {
    const auto input = static_cast<std::int32_t>(vectors.numbers[row]) - 1;
    inputs.push_back(std::cmp_less(input, x.width) ? input : -1);
  }
  return Gather(x, std::move(inputs));
}

// Builds the row's kernel value with each support vector. For the RBF kernel, numeric features are
// centred first, so that a large offset costs no precision.
Value LowerKernel(const Head& head, const Inputs& vectors, Value x) {
  const Kernel& kernel = head.model.kernel;
  RequireBuiltInKernel(kernel);
  if (kernel.kind == KernelKind::kPrecomputed) return LowerPrecomputedKernel(head, vectors, x);
  const std::size_t numbers = vectors.shape.numbers;
  std::vector<double> centre(x.width);
  for (std::size_t i = 0; kernel.kind == KernelKind::kRbf && i < numbers; ++i) {
    const auto of = [&](std::size_t row) { return vectors.numbers[row * numbers + i]; };
    const auto [low, high] = std::ranges::minmax(head.support, {}, of);
    if (of(low) > 0 || of(high) < 0) centre[i] = of(low) / 2 + of(high) / 2;
  }
  ops::SparseWeights weights;
  std::vector<double> squares;
  for (const std::size_t row : head.support) {
    double& square = squares.emplace_back();
    const auto add = [&](std::size_t input, float value) {
      weights.Add(input, value);
      square += double{value} * value;
    };
    for (std::size_t i = 0; i < numbers; ++i) {
      add(i, static_cast<float>(vectors.numbers[row * numbers + i] - centre[i]));
    }
    vectors.ForEachSparse(row, add);
    weights.EndUnit();
  }
  x = x - centre;
  const Value dots = MatMul(x, std::move(weights), ops::Type::kDouble);
  if (kernel.kind == KernelKind::kLinear) return dots;
  if (kernel.kind == KernelKind::kRbf) {
    const Value wide = Cast(x, ops::Type::kDouble);
    return Exp(Max(dots * -2.0 + squares + Sum(wide * wide), 0.0) * -kernel.gamma);
  }
  const Value sums = dots * kernel.gamma + kernel.coef0;
  return kernel.kind == KernelKind::kSigmoid
             ? Tanh(sums)
             : ops::Apply(ops::Kind::kPow, {sums, static_cast<double>(kernel.degree)});
}

// Builds the decision value of each boundary in double, as DecideFor computes it.
Value LowerDecisions(const Head& head, const Inputs& vectors, const ops::Row& row) {
  const SvmModel& model = head.model;
  ops::SparseWeights coefficients;
  for (const auto& [terms, rho] : model.boundaries) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      coefficients.Add(terms.rows[i], terms.coefficients[i]);
    }
    coefficients.EndUnit();
  }
  Value sums = MatMul(head.support.empty() ? row.all : LowerKernel(head, vectors, row.all),
                      std::move(coefficients), ops::Type::kDouble);
  if (model.formulation == Formulation::kOneClass && model.kernel.kind == KernelKind::kRbf &&
      row.codes.width > 0) {
    sums = sums * Exp(Cast(Sum(Less(row.codes, 0.0)), ops::Type::kDouble) * -model.kernel.gamma);
  }
  return sums - Mapped(model.boundaries, &DecisionBoundary::rho);
}

std::vector<double> OutputsOf(const SvmModel& model, std::span<const double> decisions) {
  if (IsRegression(model.formulation)) return {decisions[0]};
  return model.sigmoids.empty() ? model.Scores(decisions) : model.Probabilities(decisions);
}

class SvmPredictor : public Predictor,
                     public Exportable,
                     public DecisionFunction,
                     public HasSupportVectors {
 public:
  SvmPredictor(std::vector<Head> heads, Inputs vectors, ThreadPool& pool)
      : heads_(std::move(heads)), vectors_(std::move(vectors)) {
    evaluators_.reserve(heads_.size());
    for (const Head& head : heads_) {
      evaluators_.emplace_back(head.model, RowsOf(vectors_).Only(head.support), pool);
      width_ += WidthOf(head.model);
    }
  }

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<float> outputs(inputs.rows * width_);
    for (std::size_t i = 0, first = 0; i < heads_.size(); first += WidthOf(heads_[i++].model)) {
      DecideFor(i, inputs, pool, [&](std::size_t row, std::span<const double> decisions) {
        std::ranges::copy(OutputsOf(heads_[i].model, decisions), &outputs[row * width_ + first]);
      });
    }
    return outputs;
  }

  std::vector<double> Decide(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<double> all(inputs.rows * heads_[0].model.boundaries.size());
    DecideFor(0, inputs, pool, [&](std::size_t row, std::span<const double> decisions) {
      std::ranges::copy(decisions, &all[row * decisions.size()]);
    });
    return all;
  }

  ops::Value Lower(const ops::Row& row, ops::Value& /*state*/) const override {
    std::vector<ops::Value> outputs;
    for (const Head& head : heads_) {
      const SvmModel& model = head.model;
      ops::Value own = LowerDecisions(head, vectors_, row);
      if (!IsRegression(model.formulation)) {
        own = model.sigmoids.empty() ? model.LowerScores(own) : model.LowerProbabilities(own);
      }
      outputs.push_back(Cast(own, ops::Type::kFloat));
    }
    return Concat(outputs);
  }

  [[nodiscard]] std::span<const Head> heads() const { return heads_; }

  [[nodiscard]] bool HasProbabilities() const override {
    return std::ranges::any_of(heads_,
                               [](const Head& head) { return !head.model.sigmoids.empty(); });
  }

  [[nodiscard]] std::vector<Fact> Facts(std::size_t target,
                                        const InputNamer& /*name_of*/) const override {
    constexpr std::array kFormulations = {"C-SVC", "nu-SVC", "one-class", "epsilon-SVR", "nu-SVR"};
    const Head& head = heads_[target];
    const Formulation formulation = head.model.formulation;
    std::vector<Fact> facts = {
        {"formulation", kFormulations.at(static_cast<std::size_t>(formulation))},
        {"kernel", std::string(Name(kernel()))},
        {"support_vectors", head.support.size()}};
    if (IsClassification(formulation)) {
      facts.push_back({"support_vectors_by_class", head.model.support_counts});
    }
    facts.push_back({"gap", head.gap});
    if (head.objectives.size() == 1) facts.push_back({"objective", head.objectives[0]});
    return facts;
  }

  [[nodiscard]] const Inputs& SupportVectors() const override { return vectors_; }

  [[nodiscard]] std::string Describe() const override {
    return fmt::format("{} kernel, {}", Name(kernel()), Count(vectors_.rows, "support vector"));
  }

  [[nodiscard]] Tensors Save() const override { return TensorsOf(heads_, vectors_); }

 private:
  [[nodiscard]] KernelKind kernel() const { return heads_[0].model.kernel.kind; }

  void DecideFor(std::size_t head, const Inputs& inputs, ThreadPool& pool,
                 const DecisionEvaluator::Sink& sink) const {
    const SvmModel& model = heads_[head].model;
    const RowSource rows =
        kernel() == KernelKind::kPrecomputed ? KernelRowsOf(inputs) : RowsOf(inputs);
    if (model.formulation != Formulation::kOneClass || kernel() != KernelKind::kRbf) {
      return evaluators_[head].Evaluate(rows, pool, sink);
    }
    const std::size_t categories = inputs.shape.category_counts.size();
    evaluators_[head].Evaluate(rows, pool, [&](std::size_t row, std::span<const double> decisions) {
      const auto codes = std::span(inputs.codes).subspan(row * categories, categories);
      sink(row, std::array{AdjustForUnknownCategories(model, decisions[0], codes)});
    });
  }

  std::vector<Head> heads_;
  Inputs vectors_;
  std::vector<DecisionEvaluator> evaluators_;  // for each head
  std::size_t width_ = 0;
};

}  // namespace

void RequireBuiltInKernel(const Kernel& kernel) {
  RefuseIf(kernel.kind == KernelKind::kCustom,
           "the model has a kernel function of your own, which only your code can compute");
}

std::span<const Head> HeadsOf(const Predictor& predictor) {
  const auto* own = dynamic_cast<const SvmPredictor*>(&predictor);
  return own != nullptr ? own->heads() : std::span<const Head>();
}

std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, Inputs vectors,
                                               ThreadPool& pool) {
  return std::make_unique<SvmPredictor>(std::move(heads), std::move(vectors), pool);
}

}  // namespace lamella::svm
