#include "net/layers/dense.h"

#include <memory>
#include <utility>

#include "kernels/sparse.h"
#include "kernels/spatial.h"
#include "net/graph/builder.h"
#include "net/layers/gather.h"
#include "net/layers/registry.h"

namespace lamella::net {

using kernels::ConstView;
using kernels::Precision;
using kernels::View;

std::unique_ptr<Layer> MakeDense(GraphBuilder& builder) {
  const Layer& source = AsOneRow(builder, builder.Sources());
  return std::make_unique<Dense>(source, builder.PlannedAffine(source.shape.size(), 1));
}

Dense::Dense(const Layer& source, Affine affine) {
  sources = {source.index};
  shape.channels = affine.units;
  field = source.shape;
  affines = {std::move(affine)};
  dropout = true;
}

void Dense::Forward(const Batch& batch, const Epilogue& epilogue, View out) const {
  const ConstView x = batch.Values(sources[0]);
  const ConstView weights = affines[0].In(batch.parameters);
  kernels::Prefetcher nothing;
  if (!affines[0].transposed) {
    return ForwardUnits(batch, Precision::kF32, x, weights, 0, epilogue, out, nothing);
  }
  batch.workspace.ForEachTransposedBand(weights, [&](std::size_t unit, ConstView band) {
    Epilogue part = epilogue;
    part.dropout.key += unit;
    if (part.derivatives.data != nullptr) part.derivatives = part.derivatives.Cols(unit, band.cols);
    ForwardUnits(batch, Precision::kF32, x, band, unit, part, out.Cols(unit, band.cols), nothing);
  });
}

void Dense::ForwardUnits(const Batch& batch, Precision precision, ConstView x, ConstView w,
                         std::size_t first_unit, const Epilogue& epilogue, View out,
                         kernels::Prefetcher& ahead) const {
  const float* biases = epilogue.add_biases ? batch.parameters + affines[0].biases + first_unit
                                            : ScratchView(batch.workspace.zeros, 1, out.cols).data;
  const SparseWeights& sparse = affines[0].sparse;
  // With sparse inputs, the epilogue must wait until their terms have been added.
  const Epilogue fused = sparse.inputs == 0 ? epilogue : Epilogue();
  kernels::Forward(precision, x, w, biases, fused.activation, fused.dropout, out, fused.derivatives,
                   ahead);
  if (sparse.inputs == 0) return;
  const Inputs& inputs = *batch.inputs;
  for (std::size_t r = 0; const std::size_t row : batch.rows) {
    const std::size_t first = inputs.sparse_starts[row];
    kernels::AddSparseProduct(
        std::span(inputs.sparse_indices).subspan(first, inputs.sparse_starts[row + 1] - first),
        inputs.sparse_values.data() + first, batch.parameters + sparse.offset + first_unit,
        sparse.stride, out.Rows(r++, 1));
  }
  epilogue.Apply(out);
}

void Dense::AddInputGradient(const Batch& batch, std::size_t /*source*/, View gradient) const {
  const View own = ScratchView(batch.workspace.input_gradient, gradient.rows, gradient.cols);
  InputGradient(batch, false, own);
  kernels::Combine(kernels::Combination::kAdd, own, gradient);
}

ops::Value Dense::Lower(const Lowering& lowering, ops::Value& /*state*/) const {
  return affines[0].Lower(lowering.parameters,
                          lowering.values[sources[0]].Slice(0, affines[0].FanIn()));
}

}  // namespace lamella::net
