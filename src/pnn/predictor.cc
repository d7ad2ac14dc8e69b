#include "pnn/predictor.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/strings.h"
#include "base/tensors.h"
#include "svm/inputs.h"

namespace lamella::pnn {
namespace {

std::string TensorName(std::size_t head, std::string_view part) {
  return fmt::format("pnn.{}.{}", head, part);
}

template <class Values>
bool AllWithin(const Values& values, double low, double high) {
  return std::ranges::all_of(values, [&](double value) { return value >= low && value <= high; });
}

bool IsSound(const Head& head) {
  const auto& [inputs, targets, weights, floors] = head.centres;
  const auto is_whole = [](double value) { return value == std::floor(value); };
  const bool has_labels = AllWithin(targets, 0, static_cast<double>(floors.size()) - 1) &&
                          std::ranges::all_of(targets, is_whole) && std::ranges::is_sorted(targets);
  return inputs.rows > 0 && AllWithin(inputs.numbers, -FLT_MAX, FLT_MAX) &&
         AllWithin(inputs.sparse_values, -FLT_MAX, FLT_MAX) &&
         (floors.empty() ? AllWithin(targets, -FLT_MAX, FLT_MAX) : has_labels) &&
         AllWithin(weights, DBL_TRUE_MIN, DBL_MAX) && AllWithin(floors, 0, 1) &&
         std::accumulate(floors.begin(), floors.end(), 0.0) <= 1 &&
         AllWithin(head.sigmas, kNarrowest, kWidest);
}

class PnnPredictor : public Predictor, public Exportable {
 public:
  PnnPredictor(std::vector<Head> heads, WidthLayout layout)
      : heads_(std::move(heads)), layout_(std::move(layout)) {
    layers_.reserve(heads_.size());
    for (const Head& head : heads_) {
      width_ += layers_.emplace_back(head.centres, head.sigmas).outputs();
    }
  }

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    svm::Workers workers(pool);
    std::vector<float> outputs(inputs.rows * width_);
    for (std::size_t first = 0; const PatternLayer& layer : layers_) {
      const std::vector<float> own = layer.Predict(svm::RowsOf(inputs), workers);
      for (std::size_t row = 0; row < inputs.rows; ++row) {
        std::copy_n(&own[row * layer.outputs()], layer.outputs(), &outputs[row * width_ + first]);
      }
      first += layer.outputs();
    }
    return outputs;
  }

  ops::Value Lower(const ops::Row& row, ops::Value& /*state*/) const override {
    return Concat(Mapped(layers_, [&](const PatternLayer& layer) {
      return Cast(layer.Lower(row.all), ops::Type::kFloat);
    }));
  }

  [[nodiscard]] std::string Describe() const override {
    std::size_t centres = 0;
    for (const Head& head : heads_) centres = std::max(centres, head.centres.inputs.rows);
    return fmt::format("{}, {}", Count(centres, "centre"), Count(layout_.size(), "width"));
  }

  [[nodiscard]] std::vector<Fact> Facts(std::size_t target,
                                        const InputNamer& name_of) const override {
    constexpr std::size_t kMostShown = 30;
    const Head& head = heads_[target];
    const auto sigma_of = [&](std::size_t group) { return head.sigmas[layout_.FirstInput(group)]; };
    std::vector<std::size_t> groups(layout_.size());
    std::iota(groups.begin(), groups.end(), 0);
    std::ranges::stable_sort(groups, {}, sigma_of);
    groups.resize(std::min(groups.size(), kMostShown));
    const Fact::ByInput widths = Mapped(groups, [&](std::size_t group) {
      return std::pair(layout_.Name(group, name_of), sigma_of(group));
    });
    return {{"centres", head.centres.inputs.rows}, {"narrowest_widths", widths}};
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors;
    for (std::size_t i = 0; i < heads_.size(); ++i) {
      const auto& [centres, sigmas] = heads_[i];
      svm::PutRows(centres.inputs, TensorName(i, "centres"), tensors);
      tensors[TensorName(i, "targets")] = VectorTensor(centres.targets);
      tensors[TensorName(i, "weights")] = VectorTensor(centres.weights);
      tensors[TensorName(i, "floors")] = VectorTensor(centres.floors);
      tensors[TensorName(i, "sigmas")] = VectorTensor(sigmas);
    }
    return tensors;
  }

 private:
  std::vector<Head> heads_;
  WidthLayout layout_;
  std::vector<PatternLayer> layers_;  // for each head
  std::size_t width_ = 0;
};

}  // namespace

std::unique_ptr<const Predictor> MakePredictor(std::vector<Head> heads, WidthLayout layout) {
  return std::make_unique<PnnPredictor>(std::move(heads), std::move(layout));
}

std::vector<Head> ReadHeads(const Tensors& tensors, const InputShape& inputs,
                            const OutputSpecs& targets) {
  std::vector<Head> heads(targets.size());
  for (std::size_t i = 0; i < heads.size(); ++i) {
    const auto read = [&](std::string_view part, std::size_t size) {
      return ValuesOf<double>(tensors, TensorName(i, part), {size});
    };
    Centres& centres = heads[i].centres;
    centres.inputs =
        svm::GetRows(tensors, TensorName(i, "centres"), inputs.numbers, inputs.Width());
    centres.targets = read("targets", centres.inputs.rows);
    centres.weights = read("weights", centres.inputs.rows);
    centres.floors = read("floors", targets[i].classes());
    heads[i].sigmas = read("sigmas", inputs.Width());
    if (targets[i].Width() != std::max<std::size_t>(targets[i].classes(), 1)) {
      Fail("a pnn predicts no distribution of a regression target");
    }
    if (!IsSound(heads[i])) Fail("its centres or widths are out of range");
  }
  return heads;
}

}  // namespace lamella::pnn
