#include "net/graph/derivatives.h"

#include <cmath>
#include <set>

#include "base/fail.h"
#include "kernels/spatial.h"
#include "net/graph/blueprint_checks.h"

namespace lamella::net {

using kernels::Combination;
using kernels::View;

DerivativeLoss::DerivativeLoss(const Network& network, const Examples& examples, std::size_t rows,
                               float weight)
    : network_(network),
      examples_(examples),
      weight_(weight),
      second_derivatives_(network.graph().Buffers(rows, false)),
      linear_tangents_(network.graph().Buffers(rows, false)),
      extra_deltas_(network.graph().Buffers(rows, false)) {
  for (std::size_t i = 1; i <= network.last(); ++i) {
    if (network.layer(i).HasTangent()) continue;
    FailAt(network.PlanOf(i), "--slopes needs a net without {}(...)", Name(network.PlanOf(i).kind));
  }
  RefuseIf(network.sparse().inputs > 0, "--slopes cannot go with over 1,024 inputs from text");
  std::set<std::size_t> numbers;
  for (const GradientColumn& column : examples.gradient_columns) numbers.insert(column.number);
  for (const std::size_t number : numbers) {
    Direction& direction = directions_.emplace_back(
        Direction{number, network.graph().Buffers(rows), network.graph().Buffers(rows, false)});
    for (std::size_t r = 0; r < rows; ++r) direction.values.Of(0, {0, rows})(r, number) = 1;
  }
}

void DerivativeLoss::Differentiate(const Batch& batch, float scale) {
  for (std::size_t i = 1; i <= network_.last(); ++i) {
    const Layer& layer = network_.layer(i);
    kernels::Clear(extra_deltas_.Of(i, batch.examples));
    if (layer.activation == Activation::kLinear) continue;
    layer.Forward(batch, {}, second_derivatives_.Of(i, batch.examples));
    kernels::SecondDerivative(layer.activation, second_derivatives_.Of(i, batch.examples));
  }
  for (auto& [number, values, deltas] : directions_) {
    const Batch tangents{batch.parameters, batch.workspace, values, &deltas, batch.examples};
    Forward(batch, tangents);
    CompareWithTargets(batch, tangents, number, scale);
    Backward(batch, tangents);
  }
}

void DerivativeLoss::AddToDeltas(const Batch& batch, std::size_t layer) {
  kernels::Combine(Combination::kAdd, extra_deltas_.Of(layer, batch.examples), batch.Deltas(layer));
}

void DerivativeLoss::Forward(const Batch& batch, const Batch& tangents) {
  for (std::size_t i = 1; i <= network_.last(); ++i) {
    const View tangent = tangents.Values(i);
    network_.layer(i).Forward(tangents, {.add_biases = false}, tangent);
    if (network_.layer(i).activation == Activation::kLinear) continue;
    kernels::Combine(Combination::kSet, tangent, linear_tangents_.Of(i, batch.examples));
    kernels::Combine(Combination::kMultiply, batch.Deltas(i), tangent);
  }
}

// E = weight (h'(a) u - s)^2 / 2 for each target derivative s that is not missing.
void DerivativeLoss::CompareWithTargets(const Batch& batch, const Batch& tangents,
                                        std::size_t input, float scale) {
  const View logits = batch.Deltas(network_.last());
  const View tangent = tangents.Values(network_.last());
  const View deltas = tangents.Deltas(network_.last());
  const View extra = extra_deltas_.Of(network_.last(), batch.examples);
  kernels::Clear(deltas);
  const std::size_t count = examples_.gradient_columns.size();
  for (std::size_t c = 0; c < count; ++c) {
    const auto [target, number] = examples_.gradient_columns[c];
    if (number != input) continue;
    const Head& head = network_.outputs().head(target);
    const std::size_t unit = head.first_unit;
    for (std::size_t r = 0; r < batch.rows.size(); ++r) {
      const float wanted = examples_.target_gradients[batch.rows[r] * count + c] / head.scale;
      if (std::isnan(wanted)) continue;
      const auto [first, second] = head.DerivativesAt(logits(r, unit));
      const float error = scale * weight_ * examples_.RelativeWeight(batch.rows[r]) *
                          (first * tangent(r, unit) - wanted);
      deltas(r, unit) += error * first;
      extra(r, unit) += error * second * tangent(r, unit);
    }
  }
}

void DerivativeLoss::Backward(const Batch& batch, const Batch& tangents) {
  for (std::size_t i = network_.last(); --i > 0;) {
    network_.graph().FindDeltas(i, tangents, false);
    if (network_.layer(i).activation == Activation::kLinear) continue;
    const View gradient = tangents.Deltas(i);
    const View term = linear_tangents_.Of(i, batch.examples);
    kernels::Combine(Combination::kMultiply, gradient, term);
    kernels::Combine(Combination::kMultiply, second_derivatives_.Of(i, batch.examples), term);
    kernels::Combine(Combination::kAdd, term, extra_deltas_.Of(i, batch.examples));
    kernels::Combine(Combination::kMultiply, batch.Deltas(i), gradient);
  }
}

// One backward pass from the unit gives the derivatives for all inputs.
void AddLogitGradients(const Network& network, std::span<const Floats> members,
                       const Inputs& inputs, std::size_t unit, double factor,
                       std::span<float> gradients, ThreadPool& pool) {
  const std::size_t numbers = inputs.shape.numbers;
  const auto backward = [&](std::size_t first, const Batch& batch) {
    const View logit_deltas = batch.Deltas(network.last());
    kernels::Clear(logit_deltas);
    for (std::size_t r = 0; r < logit_deltas.rows; ++r) logit_deltas(r, unit) = 1;
    for (std::size_t i = network.last(); i-- > 0;) {
      network.graph().FindDeltas(i, batch, network.layer(i).HasDerivatives());
    }
    for (std::size_t at = first * numbers; at < (first + batch.rows.size()) * numbers; ++at) {
      const float gradient =
          network.embedding().InputGradient(batch.parameters, at % numbers, inputs.numbers[at],
                                            batch.Deltas(0).Rows(at / numbers - first, 1));
      gradients[at] += static_cast<float>(factor * gradient);
    }
  };
  network.Forward(members, inputs, inputs.AllRows(), pool, backward, /*with_deltas=*/true);
}

}  // namespace lamella::net
