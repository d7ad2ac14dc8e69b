#include "net/outputs.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"

namespace lamella::net {
namespace {

using enum OutputActivation;

// One row's units of one head, within a matrix.
template <class T>
struct Stretch {
  kernels::PanelView<T> matrix;
  std::size_t row;
  std::size_t first;
  std::size_t size;

  T& operator[](std::size_t unit) const { return matrix(row, first + unit); }
};

// What a unit outputs for "not this class". "This class" is always 1.
float Off(const Head& head) { return head.activation == kTanh ? -1 : 0; }

float Wanted(const Head& head, float target, std::size_t unit) {
  if (head.classes == 0) return (target - head.offset) / head.scale;
  const std::size_t own_class = head.Units() == 1 ? 1 : unit;
  return static_cast<std::size_t>(target) == own_class ? 1 : Off(head);
}

float Activate(OutputActivation activation, float sum) {
  if (activation == kSigmoid) return 1 / (1 + std::exp(-sum));
  if (activation == kThreshold) return sum > 0 ? 1 : 0;
  return activation == kTanh ? std::tanh(sum) : sum;
}

// h'(a), from h(a). A threshold unit takes 1, and so learns by the perceptron's rule.
float Slope(OutputActivation activation, float output) {
  if (activation == kSigmoid) return output * (1 - output);
  return activation == kTanh ? 1 - output * output : 1;
}

// Writes the softmax of `sums` to `out`, which may be the same, and returns log sum exp.
template <class In, class Out>
float Softmax(const In& sums, std::size_t size, const Out& out) {
  float largest = sums[0];
  for (std::size_t k = 1; k < size; ++k) largest = std::max(largest, sums[k]);
  float total = 0;
  for (std::size_t k = 0; k < size; ++k) total += out[k] = std::exp(sums[k] - largest);
  const float share = 1 / total;
  for (std::size_t k = 0; k < size; ++k) out[k] *= share;
  return largest + std::log(total);
}

// Each of these returns the loss E, and replaces each sum a by scale * dE/da.

// E = -log p[label], so dE/da = p - t.
float SoftmaxCrossEntropy(const Head& head, const Stretch<float>& units, std::size_t label,
                          float scale) {
  const float own_sum = units[label];
  const float loss = Softmax(units, units.size, units) - own_sum;
  units[label] -= 1 - head.smoothing;
  for (std::size_t k = 0; k < head.shares.size(); ++k) units[k] -= head.shares[k];
  for (std::size_t k = 0; k < units.size; ++k) units[k] *= scale;
  return loss;
}

// E = sum (p - t)^2 / 2, so dE/da = p ((p - t) - sum p (p - t)).
float SoftmaxSquared(const Stretch<float>& units, std::size_t label, float scale) {
  Softmax(units, units.size, units);
  const auto error = [&](std::size_t k) { return units[k] - (k == label ? 1.0F : 0.0F); };
  float loss = 0;
  float mean_error = 0;
  for (std::size_t k = 0; k < units.size; ++k) {
    loss += error(k) * error(k) / 2;
    mean_error += units[k] * error(k);
  }
  for (std::size_t k = 0; k < units.size; ++k) units[k] *= scale * (error(k) - mean_error);
  return loss;
}

// Units that do not depend on one another.
float SeparateUnits(const Head& head, const Stretch<float>& units, float target, float scale) {
  float loss = 0;
  for (std::size_t k = 0; k < units.size; ++k) {
    const float sum = units[k];
    const float wanted = Wanted(head, target, k);
    const float output = Activate(head.activation, sum);
    const float error = output - wanted;
    if (head.loss == Loss::kSquared) {
      loss += error * error / 2;
      units[k] = scale * error * Slope(head.activation, output);
    } else {  // -t log o - (1 - t) log(1 - o), in a form that cannot overflow
      loss += std::max(sum, 0.0F) - wanted * sum + std::log1p(std::exp(-std::abs(sum)));
      units[k] = scale * error;
    }
  }
  return loss;
}

// Units that give back the inputs, under the squared loss.
float CopiedUnits(const Head& head, const Stretch<float>& units, const Inputs& inputs,
                  std::size_t row, float scale) {
  float loss = 0;
  inputs.ForEachInput(row, [&](std::size_t k, float wanted) {
    const float output = Activate(head.activation, units[k]);
    loss += (output - wanted) * (output - wanted) / 2;
    units[k] = scale * (output - wanted) * Slope(head.activation, output);
  });
  return loss;
}

// Separate units are read as shares of certainty, which are then made to sum to one.
void SeparateProbabilities(const Head& head, const Stretch<const float>& units, float* out) {
  const auto certainty = [&](std::size_t k) {
    return (Activate(head.activation, units[k]) - Off(head)) / (1 - Off(head));
  };
  if (units.size == 1) {
    out[1] = std::clamp(certainty(0), 0.0F, 1.0F);
    out[0] = 1 - out[1];
    return;
  }
  std::size_t best = 0;
  for (std::size_t k = 0; k < units.size; ++k) best = units[k] > units[best] ? k : best;
  float total = 0;
  for (std::size_t k = 0; k < units.size; ++k) {
    // The floor keeps the total above zero, and the strongest unit ahead when none is on.
    total += out[k] = std::max(certainty(k), 0.0F) + (k == best ? 2e-6F : 1e-6F);
  }
  for (std::size_t k = 0; k < units.size; ++k) out[k] /= total;
}

using ops::Value;

Value ResponseOf(const Head& head, Value sums) {
  switch (head.activation) {
    case OutputActivation::kSoftmax: {
      const Value powers = Exp(sums - ReduceMax(sums));
      return powers / Sum(powers);
    }
    case OutputActivation::kSigmoid:
      return Sigmoid(sums);
    case OutputActivation::kTanh:
      return Tanh(sums);
    case OutputActivation::kThreshold:
      return Less(0.0, sums);
    default:
      return sums;
  }
}

Value PredictionOf(const Head& head, Value sums) {
  const Value response = ResponseOf(head, sums);
  if (head.classes == 0) return response * double{head.scale} + double{head.offset};
  if (head.activation == OutputActivation::kSoftmax) return response;
  const Value certainty =
      head.activation == OutputActivation::kTanh ? (response + 1.0) / 2.0 : response;
  if (sums.width == 1) return ops::Concat({1.0 - Clamp(certainty, 0, 1), Clamp(certainty, 0, 1)});
  const Value shares = Max(certainty, 0.0) + (OneHot(ArgMax(sums), sums.width) + 1.0) * 1e-6;
  return shares / Sum(shares);
}

template <class Of>
Value ForEachHead(const Outputs& outputs, Value sums, const Of& of) {
  std::vector<Value> parts;
  for (const Head& head : outputs.heads()) {
    parts.push_back(of(head, sums.Slice(outputs.FirstUnitOf(parts.size()), head.Units())));
  }
  return Concat(parts);
}

Head HeadFor(std::size_t classes, const Options& options, std::optional<OutputActivation> planned) {
  const OutputActivation for_classes = options.loss == Loss::kSquared ? kSigmoid : kSoftmax;
  const OutputActivation activation =
      planned.value_or(options.output_activation.value_or(classes == 0 ? kLinear : for_classes));
  const bool gives_probabilities = activation == kSoftmax || activation == kSigmoid;
  const Loss loss = options.loss.value_or(classes > 0 && gives_probabilities ? Loss::kCrossEntropy
                                                                             : Loss::kSquared);
  if (classes == 0 && activation == kSoftmax) {
    Fail<UsageError>(
        "softmax outputs need classes, but the target is a number; add --task "
        "classification or choose another --output-activation");
  }
  if (loss == Loss::kCrossEntropy && !gives_probabilities) {
    Fail<UsageError>(
        "--loss cross-entropy needs {}; use --loss squared",
        classes == 0 ? "classes, but the target is a number" : "softmax or sigmoid outputs");
  }
  return {.classes = classes, .activation = activation, .loss = loss};
}

}  // namespace

Head::Derivatives Head::DerivativesAt(float sum) const {
  if (activation == kThreshold) return {0, 0};
  const float output = Activate(activation, sum);
  const float slope = Slope(activation, output);
  if (activation == kLinear) return {slope, 0};
  return {slope, slope * (activation == kSigmoid ? 1 - 2 * output : -2 * output)};
}

Outputs::Outputs(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
                 std::optional<OutputActivation> planned) {
  RefuseIf(planned && options.output_activation && planned != options.output_activation,
           "the net gives its output another activation than --output-activation does");
  if (options.autoencode) {
    heads_.emplace_back(HeadFor(0, options, planned)).copies = inputs.Width();
    return;
  }
  for (const OutputSpec& output : targets)
    heads_.push_back(HeadFor(output.classes(), options, planned));
}

void Outputs::FitRanges(const Examples& training) {
  constexpr float kMargin = 0.1F;  // a unit reaches the ends of its range only at infinity
  for (std::size_t target = 0; target < heads_.size(); ++target) {
    Head& head = heads_[target];
    if (head.classes > 0 || head.copies > 0 || head.activation == kLinear) continue;
    float low = std::numeric_limits<float>::max();
    float high = -low;
    for (std::size_t row = 0; row < training.rows(); ++row) {
      low = std::min(low, training.TargetsOf(row)[target]);
      high = std::max(high, training.TargetsOf(row)[target]);
    }
    if (low >= Off(head) && high <= 1) continue;
    head.scale = high > low ? (high - low) / (1 - Off(head) - 2 * kMargin) : 1;
    head.offset = low - head.scale * (Off(head) + kMargin);
  }
}

void Outputs::SmoothLabels(double smoothing, const Examples& training) {
  for (std::size_t target = 0; target < heads_.size(); ++target) {
    Head& head = heads_[target];
    if (smoothing == 0 || !head.IsLogistic()) continue;
    std::vector<double> shares(head.classes);
    for (std::size_t row = 0; row < training.rows(); ++row) {
      shares[static_cast<std::size_t>(training.TargetsOf(row)[target])] +=
          smoothing * training.RelativeWeight(row) / static_cast<double>(training.rows());
    }
    head.smoothing = static_cast<float>(smoothing);
    head.shares.assign(shares.begin(), shares.end());
  }
}

Tensor Outputs::Ranges() const {
  std::vector<float> ranges;
  for (const Head& head : heads_) ranges.insert(ranges.end(), {head.offset, head.scale});
  return {{heads_.size(), 2}, std::move(ranges)};
}

void Outputs::SetRanges(const Tensors& tensors, const std::string& name) {
  const float* range = ValuesOf<float>(tensors, name, {heads_.size(), 2}).data();
  for (Head& head : heads_) {
    head.offset = *range++;
    head.scale = *range++;
  }
}

std::size_t Outputs::Width() const {
  std::size_t width = 0;
  for (const Head& head : heads_) width += std::max<std::size_t>(head.classes, 1);
  return width;
}

std::size_t Outputs::FirstUnitOf(std::size_t target) const {
  std::size_t units = 0;
  for (const Head& head : heads().first(target)) units += head.Units();
  return units;
}

void Outputs::Differentiate(kernels::View sums, const Examples& examples,
                            std::span<const std::uint32_t> rows, float scale,
                            std::span<float> losses) const {
  for (const std::uint32_t row : rows) __builtin_prefetch(examples.TargetsOf(row));
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const float* target = examples.TargetsOf(rows[r]);
    const float weight = examples.RelativeWeight(rows[r]);
    float loss = 0;
    std::size_t first = 0;
    for (const Head& head : heads_) {
      const Stretch<float> units{sums, r, first, head.Units()};
      if (head.copies > 0) {
        loss += CopiedUnits(head, units, examples.inputs, rows[r], scale * weight);
      } else if (head.activation != kSoftmax) {
        loss += SeparateUnits(head, units, *target, scale * weight);
      } else if (head.loss == Loss::kCrossEntropy) {
        loss += SoftmaxCrossEntropy(head, units, static_cast<std::size_t>(*target), scale * weight);
      } else {
        loss += SoftmaxSquared(units, static_cast<std::size_t>(*target), scale * weight);
      }
      first += units.size;
      ++target;
    }
    losses[r] = weight * loss;
  }
}

void Outputs::Respond(kernels::View sums) const {
  for (std::size_t row = 0; row < sums.rows; ++row) {
    std::size_t first = 0;
    for (const Head& head : heads_) {
      const Stretch<float> units{sums, row, first, head.Units()};
      if (head.activation == kSoftmax) Softmax(units, units.size, units);
      for (std::size_t k = 0; k < units.size; ++k) units[k] = Activate(head.activation, units[k]);
      first += units.size;
    }
  }
}

// For a softmax, dE/da = p (e - sum p e).
void Outputs::PassBack(kernels::ConstView errors, kernels::View responses) const {
  for (std::size_t row = 0; row < responses.rows; ++row) {
    std::size_t first = 0;
    for (const Head& head : heads_) {
      const Stretch<const float> own{errors, row, first, head.Units()};
      const Stretch<float> units{responses, row, first, head.Units()};
      float mean = 0;
      for (std::size_t k = 0; k < units.size; ++k) mean += units[k] * own[k];
      for (std::size_t k = 0; k < units.size; ++k) {
        units[k] = head.activation == kSoftmax ? units[k] * (own[k] - mean)
                                               : Slope(head.activation, units[k]) * own[k];
      }
      first += units.size;
    }
  }
}

std::vector<float> Outputs::WantedFor(const Examples& examples, std::size_t row) const {
  std::vector<float> wanted;
  if (heads_[0].copies > 0) {
    examples.inputs.ForEachInput(row, [&](std::size_t /*input*/, float x) { wanted.push_back(x); });
    return wanted;
  }
  for (const float* target = examples.TargetsOf(row); const Head& head : heads_) {
    for (std::size_t k = 0; k < head.Units(); ++k) wanted.push_back(Wanted(head, *target, k));
    ++target;
  }
  return wanted;
}

void Outputs::Predict(kernels::ConstView sums, float* out) const {
  for (std::size_t row = 0; row < sums.rows; ++row) {
    std::size_t first = 0;
    for (const Head& head : heads_) {
      const Stretch<const float> units{sums, row, first, head.Units()};
      if (head.classes == 0) {
        *out = head.offset + head.scale * Activate(head.activation, units[0]);
      } else if (head.activation == kSoftmax) {
        Softmax(units, units.size, out);
      } else {
        SeparateProbabilities(head, units, out);
      }
      first += units.size;
      out += std::max<std::size_t>(head.classes, 1);
    }
  }
}

ops::Value Outputs::LowerActivations(ops::Value logits) const {
  return ForEachHead(*this, logits, ResponseOf);
}

ops::Value Outputs::LowerPredictions(ops::Value logits) const {
  return ForEachHead(*this, logits, PredictionOf);
}

}  // namespace lamella::net
