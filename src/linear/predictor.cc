#include "linear/predictor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/bind.h"
#include "base/machine.h"
#include "learner/regression_loss.h"
#include "linear/design_matrix.h"

namespace lamella::linear {
namespace {

constexpr std::size_t kStrongestShown = 10;

std::string Prefix(std::size_t target) { return fmt::format("linear.{}.", target); }

// Keeps the kStrongestShown features with the greatest positive strengths.
class TopInputs {
 public:
  void Offer(float strength, std::size_t input) {
    if (strength <= threshold_) return;
    const auto place =
        std::ranges::find_if(best_, [&](const auto& other) { return other.first < strength; });
    best_.insert(place, {strength, input});
    if (best_.size() > kStrongestShown) best_.pop_back();
    if (best_.size() == kStrongestShown) threshold_ = best_.back().first;
  }

  [[nodiscard]] const std::vector<std::pair<float, std::size_t>>& best() const { return best_; }

 private:
  float threshold_ = 0;
  std::vector<std::pair<float, std::size_t>> best_;
};

// Returns the features with the largest weights for each class, or with the largest magnitudes for
// regression.
Fact::Rankings Strongest(const Head& head, const InputNamer& name_of) {
  const std::size_t units = head.biases.size();
  const auto weight = [&](std::size_t input, std::size_t k) {
    if (head.output.classes() == 2) return k == 0 ? -head.weights[input] : head.weights[input];
    return head.weights[input * units + k];
  };
  std::vector<TopInputs> tops(head.output.Width());
  for (std::size_t input = 0; input < head.weights.size() / units; ++input) {
    for (std::size_t k = 0; k < tops.size(); ++k) {
      tops[k].Offer(head.output.is_classification() ? weight(input, k) : std::abs(weight(input, k)),
                    input);
    }
  }
  Fact::Rankings rankings(tops.size());
  for (std::size_t k = 0; k < tops.size(); ++k) {
    for (const auto& [strength, input] : tops[k].best()) {
      rankings[k].push_back({name_of(input), weight(input, k)});
    }
  }
  return rankings;
}

std::string Disjunction(const std::vector<std::uint32_t>& literals, const InputNamer& name_of) {
  std::string text;
  for (const std::uint32_t literal : literals) {
    text += fmt::format("{}{}{}", text.empty() ? "" : " or ", literal % 2 == 1 ? "not " : "",
                        name_of(literal / 2));
  }
  return text;
}

class LinearPredictor : public Predictor, public Exportable, public DecisionFunction {
 public:
  LinearPredictor(std::vector<Head> heads, LinearSpec spec)
      : heads_(std::move(heads)), spec_(spec) {
    for (const Head& head : heads_) width_ += head.output.Width();
  }

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<float> outputs(inputs.rows * width_);
    ForEachRow(inputs, pool, [&](std::size_t row, const Row& x, std::vector<double>& scores) {
      float* out = &outputs[row * width_];
      for (const Head& head : heads_) {
        Score(head, x, scores);
        out = WriteOutputs(head.output, scores, spec_.link, out);
      }
    });
    return outputs;
  }

  std::vector<double> Decide(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<double> decisions(inputs.rows * heads_[0].biases.size());
    ForEachRow(inputs, pool, [&](std::size_t row, const Row& x, std::vector<double>& scores) {
      Score(heads_[0], x, scores);
      std::ranges::copy(scores, &decisions[row * scores.size()]);
    });
    return decisions;
  }

  // This mirrors WriteOutputs.
  ops::Value Lower(const ops::Row& row, ops::Value& /*state*/) const override {
    const ops::Value x = spec_.binary ? Less(0.0, row.all) : row.all;
    std::vector<ops::Value> outputs;
    for (const Head& head : heads_) {
      ops::Value own = MatMul(x, {head.weights.begin(), head.weights.end()}, head.biases.size(),
                              ops::Type::kDouble) +
                       head.biases;
      if (head.output.regression().power) own = MeanFromLog(own);
      if (head.output.classes() == 2) own = own * std::vector<double>{-1, 1};
      if (head.output.classes() > 2 && spec_.link == Link::kSoftmax) {
        own = Exp(own - ReduceMax(own));
      } else if (head.output.is_classification() && HasProbabilities()) {
        const ops::Value shift = Min(ReduceMax(own), 0.0);
        own = 1.0 / (Exp(shift) + Exp(shift - own));
      }
      if (head.output.is_classification() && HasProbabilities()) own = own / Sum(own);
      outputs.push_back(Cast(own, ops::Type::kFloat));
    }
    return Concat(outputs);
  }

  [[nodiscard]] bool HasProbabilities() const override { return spec_.link != Link::kScores; }

  [[nodiscard]] std::vector<Fact> Facts(std::size_t target,
                                        const InputNamer& name_of) const override {
    const Tensors& records = heads_[target].records;
    std::vector<Fact> facts;
    for (const char* name : {kObjective, kGap}) {
      if (records.contains(name)) facts.push_back({name, ValuesOf<double>(records, name, {1})[0]});
    }
    if (records.contains(kMistakes)) {
      const double count = std::clamp(ValuesOf<double>(records, kMistakes, {1})[0], 0.0, 0x1p63);
      facts.push_back({kMistakes, static_cast<std::size_t>(count)});
    }
    if (records.contains(kDisjunction)) {
      facts.push_back(
          {kDisjunction, Disjunction(ValuesOf<std::uint32_t>(records, kDisjunction), name_of)});
    }
    facts.push_back({"strongest", Strongest(heads_[target], name_of)});
    return facts;
  }

  [[nodiscard]] std::string Describe() const override {
    std::size_t used = 0;
    for (const Head& head : heads_) {
      used += head.weights.size() - std::ranges::count(head.weights, 0);
    }
    return fmt::format("{}, {} not zero",
                       Count(heads_[0].weights.size() / heads_[0].biases.size(), "input"),
                       Count(used, "weight"));
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors;
    for (std::size_t target = 0; target < heads_.size(); ++target) {
      const Head& head = heads_[target];
      const std::size_t units = head.biases.size();
      tensors[Prefix(target) + "weight"] = {{head.weights.size() / units, units}, head.weights};
      tensors[Prefix(target) + "bias"] = VectorTensor(head.biases);
      for (const auto& [name, tensor] : head.records) tensors[Prefix(target) + name] = tensor;
    }
    return tensors;
  }

 private:
  // Calls visit(row, x, scores) for each row in parallel, where `scores` is scratch space.
  template <class Visit>
  void ForEachRow(const Inputs& inputs, ThreadPool& pool, const Visit& visit) const {
    constexpr std::size_t kRowsInJob = 1024;
    const DesignMatrix design(inputs, spec_.binary);
    const std::size_t jobs = RoundUp(inputs.rows, kRowsInJob) / kRowsInJob;
    pool.ForEach(jobs, [&](std::size_t job) {
      const IndexRange rows = IndexRange::Even(inputs.rows, job, jobs);
      std::vector<double> scores;
      for (std::size_t row = rows.begin; row < rows.end; ++row) visit(row, design[row], scores);
    });
  }

  // The bias is added last, so that rounding cannot break an exact tie.
  static void Score(const Head& head, const Row& x, std::vector<double>& scores) {
    scores.assign(head.biases.size(), 0);
    AddDot(x, head.weights.data(), scores);
    for (std::size_t k = 0; k < scores.size(); ++k) scores[k] += head.biases[k];
  }

  std::vector<Head> heads_;
  LinearSpec spec_;
  std::size_t width_ = 0;
};

}  // namespace

Option BindMultiClass(Link& link) {
  return BindChoice(
      "multi-class", link, {{"multinomial", Link::kSoftmax}, {"ovr", Link::kOneVsRest}},
      "With more than two classes, fit one softmax (multinomial) or one-vs-rest models (ovr).");
}

void RequireRoomForWeights(std::size_t inputs, const OutputSpecs& targets, double bytes) {
  constexpr const char* kRemedy =
      "use fewer classes or columns, or a smaller --vocabulary or --hash";
  std::size_t weights = 0;
  for (const OutputSpec& output : targets) weights += inputs * UnitsFor(output);
  if (weights > kMaxWeights) {
    Fail("the model would have {} weights, and the limit is {}; {}", weights, kMaxWeights, kRemedy);
  }
  RequireMemory(bytes * static_cast<double>(weights), "training", kRemedy);
}

float* WriteOutputs(OutputSpec output, std::span<const double> scores, Link link, float* out) {
  if (output.regression().power) {
    *out = static_cast<float>(MeanFromLog(scores[0]));
    return out + 1;
  }
  if (!output.is_classification()) return std::ranges::copy(scores, out).out;
  const std::size_t classes = output.classes();
  const std::array pair = {-scores[0], scores[0]};
  if (classes == 2) scores = pair;
  if (link == Link::kScores) return std::ranges::copy(scores, out).out;
  // Probabilities are scaled by the largest before normalising, which avoids underflow.
  const double top = std::ranges::max(scores);
  const double shift = std::min(top, 0.0);
  const bool softmax = link == Link::kSoftmax && classes > 2;
  double total = 0;
  for (std::size_t k = 0; k < classes; ++k) {
    total += out[k] = static_cast<float>(
        softmax ? std::exp(scores[k] - top) : 1 / (std::exp(shift) + std::exp(shift - scores[k])));
  }
  return std::transform(out, out + classes, out,
                        [total](double p) { return static_cast<float>(p / total); });
}

std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, LinearSpec spec) {
  return std::make_unique<LinearPredictor>(std::move(heads), spec);
}

std::vector<Head> HeadsFrom(const Tensors& tensors, std::size_t inputs,
                            const OutputSpecs& targets) {
  std::vector<Head> heads;
  for (const OutputSpec& output : targets) {
    const std::string prefix = Prefix(heads.size());
    const std::size_t units = UnitsFor(output);
    Head head{output, ValuesOf<float>(tensors, prefix + "weight", {inputs, units}),
              ValuesOf<double>(tensors, prefix + "bias", {units})};
    for (const auto& [name, tensor] : tensors) {
      const std::string own = name.starts_with(prefix) ? name.substr(prefix.size()) : "";
      if (!own.empty() && own != "weight" && own != "bias") head.records[own] = tensor;
    }
    heads.push_back(std::move(head));
  }
  return heads;
}

}  // namespace lamella::linear
