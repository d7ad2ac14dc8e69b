#include "svm/predictor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/strings.h"
#include "svm/decider.h"
#include "svm/expression.h"
#include "svm/inputs.h"
#include "svm/options.h"
#include "svm/tensors.h"

namespace lamella::svm {
namespace {

std::size_t WidthOf(const Machine& machine) {
  return machine.formulation == Formulation::kOneClass ? 2 : machine.classes();
}

// A new level has no input, which puts it amid the known ones. To a one-class SVM it must be as far
// from each of them as they are from one another.
double WithNewLevelsApart(const Machine& machine, double decision,
                          std::span<const std::uint32_t> codes) {
  const auto count = static_cast<double>(std::ranges::count(codes, kNoCategory));
  return decision +
         (decision + machine.boundaries[0].rho) * std::expm1(-machine.kernel.gamma * count);
}

std::vector<double> OutputsOf(const Machine& machine, std::span<const double> decisions) {
  if (IsRegression(machine.formulation)) return {decisions[0]};
  return machine.sigmoids.empty() ? machine.Scores(decisions) : machine.Probabilities(decisions);
}

class SvmPredictor : public Predictor,
                     public Exportable,
                     public DecisionFunction,
                     public HasSupportVectors {
 public:
  SvmPredictor(std::vector<Head> heads, Inputs vectors, ThreadPool& pool)
      : heads_(std::move(heads)), vectors_(std::move(vectors)) {
    deciders_.reserve(heads_.size());
    for (const Head& head : heads_) {
      deciders_.emplace_back(head.machine, VectorsOf(vectors_).Only(head.support), pool);
      width_ += WidthOf(head.machine);
    }
  }

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<float> outputs(inputs.rows * width_);
    for (std::size_t i = 0, first = 0; i < heads_.size(); first += WidthOf(heads_[i++].machine)) {
      DecideFor(i, inputs, pool, [&](std::size_t row, std::span<const double> decisions) {
        std::ranges::copy(OutputsOf(heads_[i].machine, decisions), &outputs[row * width_ + first]);
      });
    }
    return outputs;
  }

  std::vector<double> Decide(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<double> all(inputs.rows * heads_[0].machine.boundaries.size());
    DecideFor(0, inputs, pool, [&](std::size_t row, std::span<const double> decisions) {
      std::ranges::copy(decisions, &all[row * decisions.size()]);
    });
    return all;
  }

  ops::Value Lower(const ops::Row& row, ops::Value& /*state*/) const override {
    std::vector<ops::Value> outputs;
    for (const Head& head : heads_) {
      const Machine& machine = head.machine;
      ops::Value own = ExpressDecisions(head, vectors_, row);
      if (!IsRegression(machine.formulation)) {
        own = (machine.sigmoids.empty() ? ExpressScores : ExpressProbabilities)(machine, own);
      }
      outputs.push_back(Cast(own, ops::Type::kFloat));
    }
    return Concat(outputs);
  }

  [[nodiscard]] std::span<const Head> heads() const { return heads_; }

  [[nodiscard]] bool HasProbabilities() const override {
    return std::ranges::any_of(heads_,
                               [](const Head& head) { return !head.machine.sigmoids.empty(); });
  }

  [[nodiscard]] std::vector<Fact> Facts(std::size_t target,
                                        const InputNamer& /*name_of*/) const override {
    constexpr std::array kFormulations = {"C-SVC", "nu-SVC", "one-class", "epsilon-SVR", "nu-SVR"};
    const Head& head = heads_[target];
    const Formulation formulation = head.machine.formulation;
    std::vector<Fact> facts = {
        {"formulation", kFormulations.at(static_cast<std::size_t>(formulation))},
        {"kernel", std::string(Name(kernel()))},
        {"support_vectors", head.support.size()}};
    if (IsClassification(formulation)) {
      facts.push_back({"support_vectors_by_class", head.machine.support_counts});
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
  [[nodiscard]] KernelKind kernel() const { return heads_[0].machine.kernel.kind; }

  void DecideFor(std::size_t head, const Inputs& inputs, ThreadPool& pool,
                 const Decider::Sink& sink) const {
    const Machine& machine = heads_[head].machine;
    const Vectors rows =
        kernel() == KernelKind::kPrecomputed ? KernelRowsOf(inputs) : VectorsOf(inputs);
    if (machine.formulation != Formulation::kOneClass || kernel() != KernelKind::kRbf) {
      return deciders_[head].Decide(rows, pool, sink);
    }
    const std::size_t categories = inputs.shape.category_counts.size();
    deciders_[head].Decide(rows, pool, [&](std::size_t row, std::span<const double> decisions) {
      const auto codes = std::span(inputs.codes).subspan(row * categories, categories);
      sink(row, std::array{WithNewLevelsApart(machine, decisions[0], codes)});
    });
  }

  std::vector<Head> heads_;
  Inputs vectors_;
  std::vector<Decider> deciders_;  // for each head
  std::size_t width_ = 0;
};

}  // namespace

std::span<const Head> HeadsOf(const Predictor& predictor) {
  const auto* own = dynamic_cast<const SvmPredictor*>(&predictor);
  return own != nullptr ? own->heads() : std::span<const Head>();
}

std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, Inputs vectors,
                                               ThreadPool& pool) {
  return std::make_unique<SvmPredictor>(std::move(heads), std::move(vectors), pool);
}

}  // namespace lamella::svm
