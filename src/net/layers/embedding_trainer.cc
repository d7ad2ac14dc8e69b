#include "net/layers/embedding_trainer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/random.h"

namespace lamella::net {

using kernels::kPanel;
using kernels::Padded;

EmbeddingTrainer::EmbeddingTrainer(const Embedding& embedding, std::size_t first,
                                   std::uint64_t seed, double bend)
    : embedding_(embedding),
      seed_(seed),
      bend_(bend),
      first_(first),
      end_(first),
      of_tables_(embedding.BufferSize()) {
  const std::size_t width = embedding.width();
  Random random(seed, Purpose::kEmbedding);
  for (std::size_t c = 0; c < embedding.columns().size(); ++c) {
    Column& column = columns_.emplace_back(Column{end_});
    if (embedding.columns()[c].sparse) continue;
    if (c < embedding.knots().size()) column.x = embedding.knots()[c];
    const std::size_t knots = column.x.size();
    end_ += 3 * kPanel + Padded(knots * width) + Padded(embedding.columns()[c].entries * width);
    column.waves.resize(knots * width);
    // Each lane has a wave of its own over the knots' ranks, from half a cycle up.
    for (std::size_t lane = 0; lane < width; ++lane) {
      const double share =
          (static_cast<double>(lane) + random.Uniform()) / static_cast<double>(width);
      const double cycles = std::pow(12 * std::sqrt(bend), share) / 2;
      const double phase = random.Uniform();
      for (std::size_t k = 0; k < knots; ++k) {
        const double rank = static_cast<double>(k) / static_cast<double>(knots);
        column.waves[k * width + lane] =
            static_cast<float>(std::cos(2 * std::numbers::pi * (cycles * rank + phase)));
      }
    }
  }
  gradient_ = Floats(end_ - first_);
}

kernels::EmbeddingBasis EmbeddingTrainer::BasisOf(std::size_t column) const {
  return {embedding_.width(), embedding_.columns()[column].entries, columns_[column].x,
          columns_[column].waves.data()};
}

template <class T>
kernels::EmbeddingParams<T> EmbeddingTrainer::CurveOf(std::size_t column, T* from) const {
  T* const steps = from + 3 * kPanel;
  return {from, from + kPanel, from + 2 * kPanel, steps,
          steps + Padded(columns_[column].waves.size())};
}

// A number starts as a straight line, and a category's levels at random.
void EmbeddingTrainer::Initialize(Floats& parameters) const {
  const std::size_t width = embedding_.width();
  Random random(seed_, Purpose::kEmbedding, 1);
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (embedding_.columns()[c].sparse) continue;
    const kernels::EmbeddingParams<float> curve = CurveOf(c, &parameters[columns_[c].offset]);
    *curve.scale = 1;
    const auto draw = [&](float* values, std::size_t count, double range) {
      std::generate_n(values, count,
                      [&] { return static_cast<float>(range * (2 * random.Uniform() - 1)); });
    };
    if (columns_[c].x.empty()) {
      draw(curve.offsets, (embedding_.columns()[c].entries - 2) * width, 0.2);
    } else {
      draw(curve.slope, width, 0.6);
    }
  }
  DrawTables(parameters);
}

void EmbeddingTrainer::DrawTables(Floats& parameters) const {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (embedding_.columns()[c].sparse) continue;
    kernels::BuildEmbeddingTable(BasisOf(c),
                                 CurveOf<const float>(c, &parameters[columns_[c].offset]),
                                 &parameters[embedding_.columns()[c].table]);
  }
}

void EmbeddingTrainer::Step(std::size_t column, Floats& parameters, const GradientSink& sink) {
  const kernels::EmbeddingBasis basis = BasisOf(column);
  const auto curve = CurveOf<const float>(column, &parameters[columns_[column].offset]);
  const auto gradient = CurveOf(column, &gradient_[columns_[column].offset - first_]);
  kernels::EmbeddingParamsGradient(basis, curve, TableGradient(column), gradient);
  const auto take = [&](const float* values, std::size_t count, double pace, float decay) {
    sink.take({first_ + (values - gradient_.data()),
               {values, Padded(count)},
               GradientPiece::Kind::kWeights,
               static_cast<float>(pace),
               decay});
  };
  const std::size_t knots = basis.x.size();
  take(gradient.scale, 1, 10, 0);
  if (knots == 0) {
    take(gradient.offsets, basis.entries * basis.width, 3, 1);
  } else {
    take(gradient.slope, basis.width, 1, 0);
    take(gradient.amplitude, basis.width, 2 * bend_, 1);
    take(gradient.increments, knots * basis.width, 5 * bend_ / static_cast<double>(knots), 1);
    take(gradient.offsets, basis.entries * basis.width, 0.05 * bend_, 30);
  }
  kernels::BuildEmbeddingTable(basis, curve, &parameters[embedding_.columns()[column].table]);
}

}  // namespace lamella::net
