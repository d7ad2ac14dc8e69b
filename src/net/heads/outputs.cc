#include "net/heads/outputs.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/append.h"
#include "base/fail.h"

namespace lamella::net {
namespace {

using enum OutputActivation;

// Returns the head for one target, or for an autoencoder one that reconstructs all the `inputs`.
// `config` gives only the head's position.
std::unique_ptr<Head> MakeHead(HeadConfig config, const InputShape& inputs, OutputSpec output,
                               const Options& options, std::optional<OutputActivation> activation) {
  const bool classes = output.is_classification();
  const OutputActivation for_classes = options.loss == Loss::kSquared ? kSigmoid : kSoftmax;
  config.activation = activation.value_or(classes ? for_classes : kLinear);
  const bool probabilities = config.activation == kSoftmax || config.activation == kSigmoid;
  config.loss =
      options.loss.value_or(classes && probabilities ? Loss::kCrossEntropy : Loss::kSquared);
  RefuseIf(!classes && config.activation == kSoftmax,
           "softmax outputs need classes, but the target is a number; add --task classification or "
           "choose another --output-activation");
  if (config.loss == Loss::kCrossEntropy && !probabilities) {
    Fail<UsageError>(
        "--loss cross-entropy needs {}; use --loss squared",
        classes ? "softmax or sigmoid outputs" : "classes, but the target is a number");
  }
  if (options.autoencode) return MakeReconstructionHead(config, inputs.Width());
  if (classes) return MakeClassHead(config, output.classes());

  using enum DistributionFamily;
  const RegressionSpec& spec = output.regression();
  RefuseIf(
      config.activation != kLinear && (!FollowsActivation(config.loss) || spec.family != kPoint),
      "this --loss or --distribution needs linear output units");
  return spec.family == kPoint || spec.family == kLocationScale || spec.family == kPoisson
             ? MakePointHead(config, spec, options.RegressionLoss())
             : MakeDistributionHead(config, spec);
}

}  // namespace

Outputs::Outputs(const InputShape& inputs, const OutputSpecs& targets, const Options& options,
                 std::optional<OutputActivation> planned)
    : width_(OutputWidth(targets)), family_(targets[0].regression().family) {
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

std::size_t Outputs::RangeWidth() const {
  return family_ == DistributionFamily::kNormal || AreMixtures() ? 3 : 2;
}

Tensor Outputs::Ranges() const {
  std::vector<float> ranges;
  for (const auto& head : heads_) {
    ranges.insert(ranges.end(), {head->offset, head->scale});
    if (RangeWidth() == 3) ranges.push_back(head->min_deviation);
  }
  return {{heads_.size(), RangeWidth()}, std::move(ranges)};
}

void Outputs::SetRanges(const Tensors& tensors, const std::string& name) {
  const float* range = ValuesOf<float>(tensors, name, {heads_.size(), RangeWidth()}).data();
  for (const auto& head : heads_) {
    head->offset = *range++;
    head->scale = *range++;
    if (RangeWidth() == 2) continue;
    head->min_deviation = *range++;
    if (!(head->min_deviation > 0)) Fail("a standard deviation has no floor above zero");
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
  return Concat(Mapped(heads_, [&](const std::shared_ptr<Head>& head) {
    return (*head.*lower)(logits.Slice(head->first_unit, head->units));
  }));
}

}  // namespace lamella::net
