// The pooling layers, `max_pool(...)` and `mean_pool(...)` in a blueprint. They cut a feature map
// into patches that do not overlap, and keep the maximum or the mean of each channel in each patch.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/spatial.h"
#include "net/graph/builder.h"
#include "net/layers/gather.h"
#include "net/layers/layer.h"
#include "net/layers/registry.h"
#include "net/layers/sliding.h"

namespace lamella::net {
namespace {

class Pooling final : public Layer {
 public:
  explicit Pooling(GraphBuilder& builder) {
    const Layer& source = *builder.Sources()[0];
    const MapShape map = source.shape;
    const auto [across, down] = KernelAxes(builder.plan(), map);
    sources = {WithRows(builder, source, map.positions()).index};
    shape = {map.width / across.size, map.height / down.size, map.channels};
    rows = shape.positions();
    builder.CountValues(rows, cols());
    pooling_ = {map.width, map.height, across.size, down.size,
                builder.plan().kind == LayerKind::kMeanPool};
  }

  void Forward(const Batch& batch, const Epilogue& epilogue, kernels::View out) const override {
    kernels::Pool(pooling_, batch.Values(sources[0]), out);
    epilogue.Apply(out);
  }

  void AddInputGradient(const Batch& batch, std::size_t source,
                        kernels::View gradient) const override {
    kernels::PoolBackward(pooling_, batch.Values(source), batch.Deltas(index), gradient);
  }

  // Gathers the elements of each output's patch side by side, and then reduces them.
  [[nodiscard]] ops::Value Lower(const Lowering& lowering, ops::Value& /*state*/) const override {
    const std::size_t patch = pooling_.kernel_width * pooling_.kernel_height;
    std::vector<std::int32_t> indices;
    for (std::size_t at = 0; at < shape.size() * patch; ++at) {
      const std::size_t position = at / patch / shape.channels;
      const std::size_t y =
          position / shape.width * pooling_.kernel_height + at % patch / pooling_.kernel_width;
      const std::size_t x =
          position % shape.width * pooling_.kernel_width + at % pooling_.kernel_width;
      indices.push_back(static_cast<std::int32_t>((y * pooling_.width + x) * shape.channels +
                                                  at / patch % shape.channels));
    }
    const ops::Value patches = ops::Gather(lowering.values[sources[0]], std::move(indices));
    return pooling_.mean ? Sum(patches, patch) / static_cast<double>(patch)
                         : ReduceMax(patches, patch);
  }

  [[nodiscard]] bool CommutesWithActivation() const override { return !pooling_.mean; }

 private:
  kernels::Pooling pooling_;
};

}  // namespace

std::unique_ptr<Layer> MakePooling(GraphBuilder& builder) {
  return std::make_unique<Pooling>(builder);
}

}  // namespace lamella::net
