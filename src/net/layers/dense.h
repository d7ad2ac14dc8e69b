#pragma once

// The fully connected layer, `dense(...)` in a blueprint. It computes x W + b, where x is one row
// that holds all the values of its sources.

#include <cstddef>

#include "kernels/prefetcher.h"
#include "net/layers/layer.h"

namespace lamella::net {

class Dense final : public Layer {
 public:
  // Requires that the source takes one matrix row for each example.
  Dense(const Layer& source, Affine affine);

  void Forward(const Batch& batch, const Epilogue& epilogue, kernels::View out) const override;
  void AddInputGradient(const Batch& batch, std::size_t source,
                        kernels::View gradient) const override;
  [[nodiscard]] ops::Value Lower(const Lowering& lowering, ops::Value& state) const override;
  [[nodiscard]] bool HasTangent() const override { return true; }
  [[nodiscard]] const Dense* AsDense() const override { return this; }

  // The forward pass for the out.cols units from `first_unit` on, given the operands `x` and `w` in
  // the form that `precision` requires. Training calls this directly, with the bf16 weights that it
  // keeps and with the memory to prefetch for its next product.
  void ForwardUnits(const Batch& batch, kernels::Precision precision, kernels::ConstView x,
                    kernels::ConstView w, std::size_t first_unit, const Epilogue& epilogue,
                    kernels::View out, kernels::Prefetcher& ahead) const;

  // Writes the gradient with respect to the source's values to `out`, or with `multiply` multiplies
  // `out` by it. This saves a pass over memory when no other layer reads the source.
  void InputGradient(const Batch& batch, bool multiply, kernels::View out) const {
    affines[0].InputGradient(batch, kernels::Precision::kF32, batch.Deltas(index), multiply, out);
  }
};

}  // namespace lamella::net
