#include "net/layers/embedding_trainer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/random.h"

namespace lamella::net {

using kernels::kPanel;
using kernels::Padded;

EmbeddingTrainer::EmbeddingTrainer(const Embedding& embedding, std::size_t first,
                                   std::uint64_t seed, double bend,
                                   std::span<const std::int8_t> monotone)
    : embedding_(embedding),
      seed_(seed),
      bend_(bend),
      first_(first),
      end_(first),
      table_gradients_(embedding.BufferSize()) {
  const std::size_t width = embedding.width();
  Random random(seed, Purpose::kEmbedding);
  for (std::size_t c = 0; c < embedding.columns().size(); ++c) {
    Column& column = columns_.emplace_back(Column{end_});
    if (embedding.columns()[c].sparse) continue;
    if (c < embedding.knots().size()) column.knots = embedding.knots()[c];
    column.monotone = c < monotone.size() && monotone[c] != 0;
    const std::size_t knots = column.knots.size();
    end_ += 3 * kPanel + Padded(knots * width) + Padded(embedding.columns()[c].entries * width);
    column.waves.resize(knots * width);
    // Each channel gets a cosine over the ranks of the knots. The frequencies rise geometrically
    // from half a cycle.
    for (std::size_t channel = 0; channel < width; ++channel) {
      const double exponent =
          (static_cast<double>(channel) + random.Uniform()) / static_cast<double>(width);
      const double cycles = std::pow(12 * std::sqrt(bend), exponent) / 2;
      const double phase = random.Uniform();
      for (std::size_t k = 0; k < knots; ++k) {
        const double rank = static_cast<double>(k) / static_cast<double>(knots);
        column.waves[k * width + channel] =
            static_cast<float>(std::cos(2 * std::numbers::pi * (cycles * rank + phase)));
      }
    }
  }
  gradient_ = Floats(end_ - first_);
}

kernels::EmbeddingBasis EmbeddingTrainer::BasisOf(std::size_t column) const {
  return {embedding_.width(), embedding_.columns()[column].entries, columns_[column].knots,
          columns_[column].waves.data()};
}

template <class T>
kernels::EmbeddingParams<T> EmbeddingTrainer::ParamsOf(std::size_t column, T* from) const {
  T* const increments = from + 3 * kPanel;
  return {from, from + kPanel, from + 2 * kPanel, increments,
          increments + Padded(columns_[column].waves.size())};
}

// A numeric column starts as a random linear function, and a categorical one with random entries.
void EmbeddingTrainer::Initialize(Floats& parameters) const {
  const std::size_t width = embedding_.width();
  Random random(seed_, Purpose::kEmbedding, 1);
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (embedding_.columns()[c].sparse) continue;
    const kernels::EmbeddingParams<float> params = ParamsOf(c, &parameters[columns_[c].offset]);
    *params.scale = 1;
    const auto draw = [&](float* values, std::size_t count, double range) {
      std::generate_n(values, count,
                      [&] { return static_cast<float>(range * (2 * random.Uniform() - 1)); });
    };
    if (columns_[c].knots.empty()) {
      draw(params.offsets, (embedding_.columns()[c].entries - 2) * width, 0.2);
    } else {
      draw(params.slope, width, 0.6);
    }
    if (!columns_[c].monotone) continue;
    for (float& slope : std::span(params.slope, width)) slope = std::abs(slope);
  }
  BuildTables(parameters);
}

void EmbeddingTrainer::BuildTables(Floats& parameters) const {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (embedding_.columns()[c].sparse) continue;
    kernels::BuildEmbeddingTable(BasisOf(c),
                                 ParamsOf<const float>(c, &parameters[columns_[c].offset]),
                                 &parameters[embedding_.columns()[c].table]);
  }
}

// The linear term and the steps never fall, and the waves and the knots' free terms are left out.
// The first step only shifts the whole table, so it is free, as is the entry of a missing value.
void EmbeddingTrainer::Constrain(Constraints& constraints) const {
  const std::size_t width = embedding_.width();
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (!columns_[c].monotone) continue;
    const std::size_t values = columns_[c].knots.size() * width;
    const auto signs = ParamsOf(c, &constraints.signs[columns_[c].offset]);
    *signs.scale = 1;
    std::fill_n(signs.slope, width, 1);
    std::fill_n(signs.increments + width, values - width, 1);
    const auto mask = ParamsOf(c, &constraints.mask[columns_[c].offset]);
    std::fill_n(mask.amplitude, width, 0);
    std::fill_n(mask.offsets, values, 0);
  }
}

void EmbeddingTrainer::Accumulate(std::size_t column, kernels::ConstView deltas,
                                  std::span<const kernels::EmbeddingIndex> indices,
                                  Floats& parameters, const GradientSink* sink) {
  const std::size_t width = embedding_.width();
  float* const gradient = &table_gradients_[embedding_.columns()[column].table];
  kernels::EmbeddingBackward(deltas, column * width, width, indices, gradient);
  if (embedding_.columns()[column].sparse) {
    for (const auto& index : indices) {
      columns_[column].touched.push_back(index.entry * width / kPanel);
    }
    if (sink != nullptr) StepSparse(column, gradient, *sink);
  } else if (sink != nullptr) {
    StepDense(column, gradient, parameters, *sink);
  }
}

void EmbeddingTrainer::StepSparse(std::size_t column, float* table_gradient,
                                  const GradientSink& sink) {
  // The learning rate is twice that of a dense table, whose entries keep moving by momentum in the
  // batches that lack them.
  constexpr float kRateScale = 6;
  std::vector<std::uint32_t>& touched = columns_[column].touched;
  std::ranges::sort(touched);
  touched.erase(std::ranges::unique(touched).begin(), touched.end());
  for (const std::size_t line : touched) {
    const std::span values(table_gradient + line * kPanel, kPanel);
    sink.take({embedding_.columns()[column].table + line * kPanel, values,
               GradientPiece::Kind::kSparseWeights, kRateScale});
    std::ranges::fill(values, 0);
  }
  touched.clear();
}

// Each part of the parameters has its own multipliers for the learning rate and the weight decay.
void EmbeddingTrainer::StepDense(std::size_t column, float* table_gradient, Floats& parameters,
                                 const GradientSink& sink) {
  const kernels::EmbeddingBasis basis = BasisOf(column);
  const auto params = ParamsOf<const float>(column, &parameters[columns_[column].offset]);
  const auto gradient = ParamsOf(column, &gradient_[columns_[column].offset - first_]);
  kernels::EmbeddingParamsGradient(basis, params, table_gradient, gradient);
  const auto take = [&](const float* values, std::size_t count, double rate_scale, float decay) {
    sink.take({first_ + (values - gradient_.data()),
               {values, Padded(count)},
               GradientPiece::Kind::kWeights,
               static_cast<float>(rate_scale),
               decay});
  };
  const std::size_t knots = basis.x.size();
  take(gradient.scale, 1, 10, 0);
  if (knots == 0) {
    take(gradient.offsets, basis.entries * basis.width, 3, 1);
  } else {
    take(gradient.slope, basis.width, 1, 0);
    take(gradient.amplitude, basis.width, 2 * bend_, 1);
    // A monotone table has only its steps to bend with, so they learn faster.
    const double step_rate = columns_[column].monotone ? 30 : 5;
    take(gradient.increments, knots * basis.width, step_rate * bend_ / static_cast<double>(knots),
         1);
    take(gradient.offsets, basis.entries * basis.width, 0.05 * bend_, 30);
  }
  kernels::BuildEmbeddingTable(basis, params, &parameters[embedding_.columns()[column].table]);
}

}  // namespace lamella::net
