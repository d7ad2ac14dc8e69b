#include "net/outputs.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"

namespace lamella::net {

Outputs::Outputs(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
                 std::optional<OutputActivation> planned)
    : width_(OutputWidth(targets)) {
  RefuseIf(planned && options.output_activation && planned != options.output_activation,
           "the net gives its output another activation than --output-activation does");
  // An autoencoder regresses on its inputs, whatever the model then predicts.
  for (const OutputSpec& output : options.autoencode ? OutputSpecs{OutputSpec::Point()} : targets) {
    heads_.push_back(MakeHead({heads_.size(), units_}, inputs, output, options,
                              planned ? planned : options.output_activation));
    units_ += heads_.back()->units;
  }
}

void Outputs::FitToTargets(const Examples& training, double label_smoothing) {
  for (const auto& head : heads_) head->FitToTargets(training, label_smoothing);
}

Tensor Outputs::Ranges() const {
  std::vector<float> ranges;
  for (const auto& head : heads_) ranges.insert(ranges.end(), {head->offset, head->scale});
  return {{heads_.size(), 2}, std::move(ranges)};
}

void Outputs::SetRanges(const Tensors& tensors, const std::string& name) {
  const float* range = ValuesOf<float>(tensors, name, {heads_.size(), 2}).data();
  for (const auto& head : heads_) {
    head->offset = *range++;
    head->scale = *range++;
  }
}

void Outputs::LossAndGradient(kernels::View logits, const Examples& examples,
                              std::span<const std::uint32_t> rows, float scale,
                              std::span<float> losses) const {
  for (const std::uint32_t row : rows) __builtin_prefetch(examples.TargetsOf(row));
  std::ranges::fill(losses.first(rows.size()), 0);
  for (const auto& head : heads_) head->AddLossAndGradient({logits, examples, rows, scale, losses});
  for (std::size_t r = 0; r < rows.size(); ++r) losses[r] *= examples.RelativeWeight(rows[r]);
}

void Outputs::Predict(kernels::ConstView logits, float* out) const {
  for (std::size_t row = 0; row < logits.rows; ++row) {
    for (const auto& head : heads_) out = head->Predict(head->In(logits, row), out);
  }
}

void Outputs::Activate(kernels::View logits) const {
  for (std::size_t row = 0; row < logits.rows; ++row) {
    for (const auto& head : heads_) head->Activate(head->In(logits, row));
  }
}

void Outputs::Backward(kernels::ConstView gradient, kernels::View activations) const {
  for (std::size_t row = 0; row < activations.rows; ++row) {
    for (const auto& head : heads_) {
      head->Backward(head->In(gradient, row), head->In(activations, row));
    }
  }
}

ops::Value Outputs::Lower(ops::Value logits, ops::Value (Head::*lower)(ops::Value) const) const {
  std::vector<ops::Value> parts;
  parts.reserve(heads_.size());
  for (const auto& head : heads_) {
    parts.push_back((*head.*lower)(logits.Slice(head->first_unit, head->units)));
  }
  return Concat(parts);
}

}  // namespace lamella::net
