#include "net/graph/pass.h"

#include <algorithm>
#include <bit>

#include "kernels/bf16.h"
#include "kernels/layout.h"

namespace lamella::net {
namespace {

using kernels::ConstView;
using kernels::Precision;
using kernels::View;
using Kind = Layer::Kind;

constexpr std::size_t kBand = 64;

// Scratch grows when first needed, and so not in later steps.
View Room(kernels::Panels& scratch, std::size_t rows, std::size_t cols) {
  const View all = scratch.view();
  if (all.rows < rows || all.cols < cols) {
    scratch = {std::max(all.rows, rows), std::max(all.cols, cols)};
  }
  return scratch.view().Rows(0, rows).Cols(0, cols);
}

// Calls use(slice, the part of `all` that belongs to it).
template <class Use>
void ForEachSlice(IndexRange examples, std::size_t most, View all, const Use& use) {
  const std::size_t rows = all.rows / examples.size();
  for (std::size_t first = examples.begin; first < examples.end; first += most) {
    const IndexRange slice{first, std::min(first + most, examples.end)};
    use(slice, all.Rows((first - examples.begin) * rows, slice.size() * rows));
  }
}

}  // namespace

Sheets::Sheets(const Graph& graph, std::size_t examples, bool with_input) {
  sheets_.reserve(graph.layers.size());
  for (const Layer& layer : graph.layers) {
    const bool wanted = with_input || !sheets_.empty();
    sheets_.push_back({{examples * layer.rows, wanted ? layer.cols() : 0}, layer.rows});
  }
}

std::size_t Pass::SliceFor(const Layer& layer) {
  return std::bit_floor(std::clamp<std::size_t>(256 / layer.rows, 1, 16));
}

Precision Pass::PrecisionOf(const Layer& layer) const {
  const bool wide = std::min(layer.field.size(), layer.shape.channels) >= 2 * kernels::kPanel;
  return layer.kind == Kind::kWindow && wide ? precision_ : Precision::kF32;
}

ConstView Pass::AsLeft(const Layer& layer, ConstView floats) {
  if (PrecisionOf(layer) == Precision::kF32) return floats;
  return kernels::PackBf16Columns(floats,
                                  Room(left_, floats.rows, kernels::Bf16PairsIn(floats.cols)));
}

ConstView Pass::AsRows(const Layer& layer, ConstView floats, kernels::Panels& scratch) {
  if (PrecisionOf(layer) == Precision::kF32) return floats;
  return kernels::PackBf16Rows(floats,
                               Room(scratch, kernels::Bf16PairsIn(floats.rows), floats.cols));
}

template <class Use>
void Pass::ForEachBand(ConstView weights, const Use& use) {
  for (std::size_t first = 0; first < weights.rows; first += kBand) {
    const ConstView band = weights.Rows(first, std::min(kBand, weights.rows - first));
    const View transposed = Room(transposed_, band.cols, kBand).Cols(0, band.rows);
    kernels::Transpose(band, transposed);
    use(first, transposed);
  }
}

ConstView Pass::Patches(std::size_t index, Sheets& values, IndexRange examples) {
  const Layer& layer = graph_.layers[index];
  patches_.resize(graph_.layers.size());
  const View patches = Room(patches_[index], examples.size() * layer.rows, layer.field.size());
  const auto& [from, route] = layer.links[0];
  kernels::CopyRuns(route, examples.size(), values.Of(from, examples), patches);
  return patches;
}

void Pass::Forward(std::size_t index, const float* parameters, Sheets& values, IndexRange examples,
                   const Units& units, View out) {
  const Layer& layer = graph_.layers[index];
  const ConstView first = values.Of(layer.links[0].from, examples);
  if (!layer.HasWeights()) {
    layer.kind == Kind::kPool ? kernels::Pool(layer.pooling, first, out) : kernels::Clear(out);
    for (const auto& [from, route] : layer.links) {
      kernels::AddRuns(route, examples.size(), values.Of(from, examples), out);
    }
    if (units.activation == Activation::kLinear) return;
    return kernels::Activate(units.activation, {}, out, units.slopes);
  }

  // `part` is at that row and column of `out`.
  const auto product = [&](ConstView x, ConstView w, std::size_t row, std::size_t col, View part) {
    kernels::Prefetcher nothing;
    kernels::Dropout dropout = units.dropout;
    dropout.key += col;
    const View slopes = units.slopes.data != nullptr
                            ? units.slopes.Rows(row, part.rows).Cols(col, part.cols)
                            : View();
    kernels::Forward(PrecisionOf(layer), AsLeft(layer, x), w, units.biases + col, units.activation,
                     dropout, part, slopes, nothing);
  };
  const ConstView weights = AsRows(layer, graph_.weights[layer.weights].In(parameters), right_);
  if (layer.kind == Kind::kWindow) {
    ForEachSlice(examples, SliceFor(layer), out, [&](IndexRange slice, View part) {
      product(Patches(index, values, slice), weights, (slice.begin - examples.begin) * layer.rows,
              0, part);
    });
  } else if (layer.transposed) {
    ForEachBand(weights, [&](std::size_t col, ConstView band) {
      product(first, band, 0, col, out.Cols(col, band.cols));
    });
  } else {
    product(first, weights, 0, 0, out);
  }
}

// Each thread transposes the weights for itself. That is cheaper than fetching a shared copy from
// another core.
void Pass::ThroughWeights(const Layer& reader, const float* parameters, ConstView deltas,
                          View below, bool multiply) {
  const ConstView weights = graph_.weights[reader.weights].In(parameters);
  if (reader.transposed) {
    return kernels::Backward(Precision::kF32, deltas, weights, multiply, below);
  }
  const ConstView left = AsLeft(reader, deltas);
  ForEachBand(weights, [&](std::size_t col, ConstView band) {
    kernels::Backward(PrecisionOf(reader), left, AsRows(reader, band, right_), multiply,
                      below.Cols(col, band.cols));
  });
}

void Pass::AddErrors(std::size_t index, std::size_t reader, const float* parameters, Sheets& values,
                     Sheets& deltas, IndexRange examples, View errors) {
  const Layer& above = graph_.layers[reader];
  if (above.kind == Kind::kPool) {
    kernels::PoolBackward(above.pooling, values.Of(index, examples), deltas.Of(reader, examples),
                          errors);
  } else if (above.kind == Kind::kGather) {
    for (const auto& [from, route] : above.links) {
      if (from != index) continue;
      kernels::AddRunsBackward(route, examples.size(), errors, deltas.Of(reader, examples));
    }
  } else if (above.kind == Kind::kDense) {
    const View own = Room(reader_errors_, errors.rows, errors.cols);
    ThroughWeights(above, parameters, deltas.Of(reader, examples), own, false);
    kernels::Combine(kernels::Combination::kAdd, own, errors);
  } else {
    ForEachSlice(examples, SliceFor(above), errors, [&](IndexRange slice, View part) {
      const View patches = Room(reader_errors_, slice.size() * above.rows, above.field.size());
      ThroughWeights(above, parameters, deltas.Of(reader, slice), patches, false);
      kernels::AddRunsBackward(above.links[0].route, slice.size(), part, patches);
    });
  }
}

void Pass::Backward(std::size_t index, const float* parameters, Sheets& values, Sheets& deltas,
                    IndexRange examples, bool hold_slopes) {
  const Layer& layer = graph_.layers[index];
  const View all = deltas.Of(index, examples);
  const Layer& first = graph_.layers[layer.readers[0]];
  if (layer.readers.size() == 1 && first.kind == Kind::kDense) {
    return ThroughWeights(first, parameters, deltas.Of(layer.readers[0], examples), all,
                          hold_slopes);
  }
  ForEachSlice(examples, layer.rows > 1 ? SliceFor(layer) : examples.size(), all,
               [&](IndexRange slice, View own) {
                 const View errors = hold_slopes ? Room(errors_, own.rows, own.cols) : own;
                 kernels::Clear(errors);
                 for (const std::size_t reader : layer.readers) {
                   AddErrors(index, reader, parameters, values, deltas, slice, errors);
                 }
                 if (hold_slopes) kernels::Combine(kernels::Combination::kMultiply, errors, own);
               });
}

void Pass::WindowGradient(std::size_t index, Sheets& values, Sheets& deltas, IndexRange examples,
                          View weights, float* biases) {
  const Layer& layer = graph_.layers[index];
  ForEachSlice(examples, SliceFor(layer), deltas.Of(index, examples),
               [&](IndexRange slice, View own) {
                 kernels::Prefetcher nothing;
                 const bool accumulate = slice.begin > examples.begin;
                 kernels::WeightGradient(PrecisionOf(layer),
                                         AsRows(layer, Patches(index, values, slice), left_),
                                         AsRows(layer, own, right_), accumulate, weights, nothing);
                 kernels::BiasGradient(own, accumulate, biases);
               });
}

}  // namespace lamella::net
