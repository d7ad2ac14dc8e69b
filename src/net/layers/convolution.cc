// The convolution layer, `window(...)` in a blueprint: one or two dimensions, with a stride and
// optional zero padding. It copies each patch of its input into a row of a matrix (im2col), and
// multiplies that matrix by the weights as a dense layer would.

#include <algorithm>
#include <memory>

#include "net/graph/builder.h"
#include "net/layers/layer.h"
#include "net/layers/registry.h"
#include "net/layers/route.h"
#include "net/layers/sliding.h"

namespace lamella::net {
namespace {

using kernels::ConstView;
using kernels::Precision;
using kernels::View;

// Returns the route from a feature map to a matrix with one row for each patch. Elements in the
// padding are never written.
Route RouteToPatches(const Layer& source, const KernelAxis& across, const KernelAxis& down) {
  const MapShape& map = source.shape;
  const std::size_t line = across.size * map.channels;
  Route route(source.cols(), down.size * line);
  std::size_t to = 0;
  // The coordinates count from the start of the padding.
  for (std::size_t top = 0; top / down.stride < down.OutputLength(map.height); top += down.stride) {
    for (std::size_t left = 0; left / across.stride < across.OutputLength(map.width);
         left += across.stride) {
      const std::size_t first = std::max(left, across.Padding());
      const std::size_t end = std::min(left + across.size, map.width + across.Padding());
      for (std::size_t y = top; y < top + down.size; ++y, to += line) {
        if (y < down.Padding() || y >= map.height + down.Padding()) continue;
        route.Add(((y - down.Padding()) * map.width + first - across.Padding()) * map.channels,
                  to + (first - left) * map.channels, (end - first) * map.channels);
      }
    }
  }
  route.Compact();
  return route;
}

class Convolution final : public Layer {
 public:
  explicit Convolution(GraphBuilder& builder) {
    const Layer& source = *builder.Sources()[0];
    const auto [across, down] = KernelAxes(builder.plan(), source.shape);
    sources = {source.index};
    shape = {across.OutputLength(source.shape.width), down.OutputLength(source.shape.height)};
    rows = shape.positions();
    field = {across.size, down.size, source.shape.channels};
    builder.CountValues(rows, field.size());
    to_patches_ = RouteToPatches(source, across, down);
    affines = {builder.PlannedAffine(field.size(), rows)};
    shape.channels = affines[0].units;
  }

  void Forward(const Batch& batch, const Epilogue& epilogue, View out) const override {
    const Precision precision = PrecisionFor(batch);
    const ConstView weights =
        PackedRows(precision, affines[0].In(batch.parameters), batch.workspace.right);
    const View derivatives = epilogue.derivatives;
    batch.ForEachSlice(SliceSize(), [&](const Batch& slice) {
      kernels::Prefetcher nothing;
      kernels::Forward(
          precision, PackedColumns(precision, Patches(slice), batch.workspace.left), weights,
          batch.parameters + affines[0].biases, epilogue.activation, {}, batch.RowsOf(slice, out),
          derivatives.data != nullptr ? batch.RowsOf(slice, derivatives) : View(), nothing);
    });
  }

  void AddInputGradient(const Batch& batch, std::size_t /*source*/, View gradient) const override {
    batch.ForEachSlice(SliceSize(), [&](const Batch& slice) {
      const View deltas = slice.Deltas(index);
      const View patches = ScratchView(batch.workspace.input_gradient, deltas.rows, field.size());
      affines[0].InputGradient(slice, PrecisionFor(batch), deltas, false, patches);
      kernels::AddRunsBackward(to_patches_.runs(), slice.examples.size(),
                               batch.RowsOf(slice, gradient), patches);
    });
  }

  void ParameterGradient(const Batch& batch, std::span<AffineGradient> gradients) const override {
    const Precision precision = PrecisionFor(batch);
    batch.ForEachSlice(SliceSize(), [&](const Batch& slice) {
      kernels::Prefetcher nothing;
      const bool accumulate = slice.examples.begin > batch.examples.begin;
      const View deltas = slice.Deltas(index);
      kernels::WeightGradient(precision,
                              PackedRows(precision, Patches(slice), batch.workspace.left),
                              PackedRows(precision, deltas, batch.workspace.right), accumulate,
                              gradients[0].weights.view(), nothing);
      kernels::BiasGradient(deltas, accumulate, gradients[0].biases.data());
    });
  }

  [[nodiscard]] ops::Value Lower(const Lowering& lowering, ops::Value& /*state*/) const override {
    return affines[0].Lower(lowering.parameters,
                            to_patches_.Lower(lowering.values[sources[0]], rows));
  }

 private:
  // A narrow product would gain nothing from bf16.
  [[nodiscard]] Precision PrecisionFor(const Batch& batch) const {
    const bool wide = std::min(field.size(), shape.channels) >= 2 * kernels::kPanel;
    return wide ? batch.workspace.precision : Precision::kF32;
  }

  // The matrix is private to this layer, so that its padding stays zero.
  [[nodiscard]] ConstView Patches(const Batch& batch) const {
    const std::size_t count = batch.examples.size();
    const View patches =
        ScratchView(batch.workspace.ScratchOf<kernels::Panels>(index), count * rows, field.size());
    kernels::CopyRuns(to_patches_.runs(), count, batch.Values(sources[0]), patches);
    return patches;
  }

  Route to_patches_;
};

}  // namespace

std::unique_ptr<Layer> MakeConvolution(GraphBuilder& builder) {
  return std::make_unique<Convolution>(builder);
}

}  // namespace lamella::net
