#include "net/predictor.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "net/tensors.h"

namespace lamella::net {
namespace {

class NetPredictor : public Predictor {
 public:
  explicit NetPredictor(std::vector<Breed> breeds) : breeds_(std::move(breeds)) {}

  std::vector<float> Predict(const Inputs& inputs, Team& team) const override {
    const Outputs& heads = breeds_[0].network.outputs();
    TargetShape targets;
    for (const Head& head : heads.heads()) targets.push_back(head.classes);
    const std::size_t width = OutputWidth(targets);
    std::vector<std::uint32_t> all(inputs.rows);
    std::iota(all.begin(), all.end(), 0);
    std::vector<float> outputs(inputs.rows * width);
    const std::size_t count = breeds_.size() * breeds_[0].members.size();
    kernels::Panels totals(count > 1 ? inputs.rows : 0, heads.Units());

    const auto add = [&](std::size_t first, std::span<const std::uint32_t> /*rows*/,
                         kernels::View sums) {
      if (count == 1) return heads.Predict(sums, &outputs[first * width]);
      const kernels::View mean = totals.view().Rows(first, sums.rows);
      for (std::size_t r = 0; r < sums.rows; ++r) {
        for (std::size_t k = 0; k < sums.cols; ++k) {
          mean(r, k) += sums(r, k) / static_cast<float>(count);
        }
      }
    };
    for (const Breed& breed : breeds_) breed.network.Forward(breed.members, inputs, all, team, add);
    if (count > 1) heads.Predict(totals.view(), outputs.data());
    return outputs;
  }

  [[nodiscard]] std::string Describe() const override {
    std::string sizes;
    std::size_t weights = 0;
    for (const Breed& breed : breeds_) {
      std::string own = std::to_string(breed.network.InputsOf(0));
      for (const Layer& layer : breed.network.layers()) own += fmt::format("-{}", layer.units);
      if (own != sizes) sizes += (sizes.empty() ? "" : " or ") + own;
      weights += breed.members.size() * breed.network.WeightCount();
    }
    const std::size_t count = breeds_.size() * breeds_[0].members.size();
    return fmt::format("{}layers {}, {} weights",
                       count > 1 ? fmt::format("{} nets with ", count) : "", sizes, weights);
  }

  [[nodiscard]] Tensors Save() const override { return TensorsOf(breeds_); }

 private:
  std::vector<Breed> breeds_;
};

}  // namespace

std::unique_ptr<const Predictor> MakePredictor(std::vector<Breed> breeds) {
  return std::make_unique<NetPredictor>(std::move(breeds));
}

}  // namespace lamella::net
