#include "net/graph/tangents.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "kernels/simd/subnormals.h"
#include "net/graph/plans.h"

namespace lamella::net {

using kernels::Combination;
using kernels::View;

Tangents::Tangents(const Network& network, const Examples& examples, std::size_t rows, float weight)
    : network_(network),
      examples_(examples),
      weight_(weight),
      bends_(network.graph(), rows, false),
      sums_(network.graph(), rows, false),
      extra_(network.graph(), rows, false),
      no_biases_(kernels::Padded(std::ranges::max(network.layers(), {}, &Layer::cols).cols())) {
  for (std::size_t i = 0; i <= network.last(); ++i) {
    const Layer::Kind kind = network.layers()[i].kind;
    if (kind == Layer::Kind::kWindow || kind == Layer::Kind::kPool) {
      FailAt(network.PlanOf(i), "--slopes needs a net without windows and pools");
    }
  }
  RefuseIf(network.sparse().inputs > 0, "--slopes cannot go with over 1,024 inputs from text");
  std::set<std::size_t> numbers;
  for (const SlopeColumn& column : examples.slope_columns) numbers.insert(column.number);
  for (const std::size_t number : numbers) {
    Direction& direction = directions_.emplace_back(
        Direction{number, {network.graph(), rows}, {network.graph(), rows, false}});
    for (std::size_t r = 0; r < rows; ++r) direction.values.Of(0, {0, rows})(r, number) = 1;
  }
}

void Tangents::Differentiate(const Floats& parameters, std::span<const std::uint32_t> own,
                             IndexRange rows, float scale, Pass& pass, Sheets& values,
                             Sheets& slopes) {
  for (std::size_t i = 1; i <= network_.last(); ++i) {
    const Layer& layer = network_.layers()[i];
    kernels::Clear(extra_.Of(i, rows));
    if (layer.activation == Activation::kLinear) continue;
    pass.Forward(i, parameters.data(), values, rows, {parameters.data() + layer.biases},
                 bends_.Of(i, rows));
    kernels::SecondDerivative(layer.activation, bends_.Of(i, rows));
  }
  for (Direction& direction : directions_) {
    Forward(direction, parameters, rows, pass, slopes);
    CompareSlopes(direction, own, rows, scale, slopes.Of(network_.last(), rows));
    Backward(direction, parameters, rows, pass, slopes);
  }
}

void Tangents::Forward(Direction& direction, const Floats& parameters, IndexRange rows, Pass& pass,
                       Sheets& slopes) {
  for (std::size_t i = 1; i <= network_.last(); ++i) {
    const View tangent = direction.values.Of(i, rows);
    pass.Forward(i, parameters.data(), direction.values, rows, {no_biases_.data()}, tangent);
    if (network_.layers()[i].activation == Activation::kLinear) continue;
    kernels::Combine(Combination::kSet, tangent, sums_.Of(i, rows));
    kernels::Combine(Combination::kMultiply, slopes.Of(i, rows), tangent);
  }
}

// E = weight (h'(a) u - s)^2 / 2 for each slope s that a row has.
void Tangents::CompareSlopes(Direction& direction, std::span<const std::uint32_t> own,
                             IndexRange rows, float scale, kernels::ConstView sums) {
  const View tangent = direction.values.Of(network_.last(), rows);
  const View deltas = direction.deltas.Of(network_.last(), rows);
  const View extra = extra_.Of(network_.last(), rows);
  kernels::Clear(deltas);
  const std::size_t count = examples_.slope_columns.size();
  for (std::size_t c = 0; c < count; ++c) {
    const auto [target, number] = examples_.slope_columns[c];
    if (number != direction.number) continue;
    const Head& head = network_.outputs().heads()[target];
    const std::size_t unit = network_.outputs().FirstUnitOf(target);
    for (std::size_t r = 0; r < own.size(); ++r) {
      const float wanted = examples_.slopes[own[r] * count + c] / head.scale;
      if (std::isnan(wanted)) continue;
      const auto [slope, bend] = head.DerivativesAt(sums(r, unit));
      const float error =
          scale * weight_ * examples_.RelativeWeight(own[r]) * (slope * tangent(r, unit) - wanted);
      deltas(r, unit) += error * slope;
      extra(r, unit) += error * bend * tangent(r, unit);
    }
  }
}

void Tangents::Backward(Direction& direction, const Floats& parameters, IndexRange rows, Pass& pass,
                        Sheets& slopes) {
  for (std::size_t i = network_.last(); --i > 0;) {
    pass.Backward(i, parameters.data(), direction.values, direction.deltas, rows, false);
    if (network_.layers()[i].activation == Activation::kLinear) continue;
    const View errors = direction.deltas.Of(i, rows);
    const View term = sums_.Of(i, rows);
    kernels::Combine(Combination::kMultiply, errors, term);
    kernels::Combine(Combination::kMultiply, bends_.Of(i, rows), term);
    kernels::Combine(Combination::kAdd, term, extra_.Of(i, rows));
    kernels::Combine(Combination::kMultiply, slopes.Of(i, rows), errors);
  }
}

// One pass back from the unit gives them all.
std::vector<float> SlopesOfSum(const Network& network, const Floats& parameters,
                               const Inputs& inputs, std::size_t unit, ThreadPool& pool) {
  constexpr std::size_t kBlockRows = 48;
  const std::size_t numbers = inputs.shape.numbers;
  const std::size_t blocks = RoundUp(inputs.rows, kBlockRows) / kBlockRows;
  std::vector<float> slopes(inputs.rows * numbers);
  pool.ForEach(blocks, [&](std::size_t block) {
    const kernels::FlushSubnormals flush;
    const IndexRange share = IndexRange::Even(inputs.rows, block, blocks);
    const IndexRange all{0, share.size()};
    std::vector<std::uint32_t> rows(share.size());
    std::iota(rows.begin(), rows.end(), share.begin);
    std::vector<kernels::EmbeddingIndex> places(rows.size());
    Sheets values(network.graph(), rows.size());
    Sheets deltas(network.graph(), rows.size());
    Pass pass(network.graph());
    network.embedding().Expand(parameters, inputs, rows, values.Of(0, all), places.data(), 0);
    network.ThroughLayers(parameters, inputs, rows, pass, values, &deltas);
    kernels::Clear(deltas.Of(network.last(), all));
    for (std::size_t r = 0; r < rows.size(); ++r) deltas.Of(network.last(), all)(r, unit) = 1;
    for (std::size_t i = network.last(); i-- > 0;) {
      pass.Backward(i, parameters.data(), values, deltas, all, network.layers()[i].HasSlopes());
    }
    for (std::size_t at = share.begin * numbers; at < share.end * numbers; ++at) {
      slopes[at] =
          network.embedding().SlopeAlong(parameters, at % numbers, inputs.numbers[at],
                                         deltas.Of(0, all).Rows(at / numbers - share.begin, 1));
    }
  });
  return slopes;
}

}  // namespace lamella::net
