#include "net/heads/head.h"

namespace lamella::net {

using enum OutputActivation;
using ops::Value;

void Head::Activate(const HeadRow<float>& values) const {
  if (activation == kSoftmax) Softmax(values, values);
  for (std::size_t k = 0; k < units; ++k) values[k] = Activated(values[k]);
}

Value Head::LowerActivation(Value logits) const {
  if (activation == kSoftmax) {
    const Value powers = Exp(logits - ReduceMax(logits));
    return powers / Sum(powers);
  }
  if (activation == kSigmoid) return Sigmoid(logits);
  if (activation == kThreshold) return Less(0.0, logits);
  return activation == kTanh ? Tanh(logits) : logits;
}

// For a softmax with outputs p and incoming gradient g, dL/dz = p (g - sum p g).
void Head::Backward(const HeadRow<const float>& gradient, const HeadRow<float>& values) const {
  float mean = 0;
  for (std::size_t k = 0; k < units; ++k) mean += values[k] * gradient[k];
  for (std::size_t k = 0; k < units; ++k) {
    values[k] = activation == kSoftmax ? values[k] * (gradient[k] - mean)
                                       : DerivativeFromOutput(values[k]) * gradient[k];
  }
}

Head::Derivatives Head::DerivativesAt(float logit) const {
  if (activation == kThreshold) return {0, 0};
  const float output = Activated(logit);
  const float first = DerivativeFromOutput(output);
  if (activation == kLinear) return {first, 0};
  return {first, first * (activation == kSigmoid ? 1 - 2 * output : -2 * output)};
}

}  // namespace lamella::net
