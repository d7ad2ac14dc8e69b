#include "net/recurrent/recurrent_predictor.h"

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "net/graph/tensors.h"
#include "net/heads/ensemble_outputs.h"

namespace lamella::net {
namespace {

constexpr const char* kCellPrefix = "cell";
constexpr const char* kCellRanges = "cell.ranges";

class RecurrentPredictor : public Predictor, public Exportable, public Stateful {
 public:
  RecurrentPredictor(std::unique_ptr<const RecurrentNet> net, std::vector<Floats> members)
      : net_(std::move(net)), members_(std::move(members)) {}

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    const std::vector<std::uint32_t> all = inputs.AllRows();
    EnsembleOutputs outputs(net_->outputs(), inputs.rows, members_.size());
    for (const Floats& parameters : members_) {
      net_->Logits(parameters, inputs, all, pool,
                   [&](std::size_t first, kernels::View logits) { outputs.Add(first, logits); });
    }
    return std::move(outputs).Predictions();
  }

  [[nodiscard]] std::size_t StateWidth() const override {
    return members_.size() * net_->state_size();
  }

  std::vector<float> FinalStates(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<float> states(inputs.rows * StateWidth());
    for (std::size_t m = 0; !states.empty() && m < members_.size(); ++m) {
      net_->FinalStates(members_[m], inputs, &states[m * net_->state_size()], StateWidth(), pool);
    }
    return states;
  }

  std::vector<float> Step(const Inputs& inputs, std::span<float> states,
                          ThreadPool& pool) const override {
    EnsembleOutputs outputs(net_->outputs(), inputs.rows, members_.size());
    for (std::size_t m = 0; inputs.rows > 0 && m < members_.size(); ++m) {
      float* const own = states.data() + m * net_->state_size();
      outputs.Add(0, net_->Step(members_[m], inputs, own, StateWidth(), pool).view());
    }
    return std::move(outputs).Predictions();
  }

  ops::Value Lower(const ops::Row& row, ops::Value& state) const override {
    const std::size_t size = net_->state_size();
    std::vector<ops::Value> states;
    std::vector<ops::Value> logits;
    for (const Floats& parameters : members_) {
      states.push_back(state.width > 0 ? state.Slice(states.size() * size, size)
                                       : Gather(row.all, std::vector<std::int32_t>(size, -1)));
      logits.push_back(net_->Lower(parameters, row.all, states.back()));
    }
    if (state.width > 0) state = Concat(states);
    return EnsembleOutputs::Lower(net_->outputs(), logits);
  }

  [[nodiscard]] std::string Describe() const override {
    std::vector<std::size_t> sizes;
    std::size_t weights = 0;
    for (const auto& layer : net_->graph().layers) {
      sizes.push_back(layer->cols());
      for (const ParameterTensor& tensor : layer->ParameterTensors()) {
        weights += tensor.shape[0] * tensor.columns();
      }
    }
    return fmt::format("{}layers {}, {} weights",
                       members_.size() > 1 ? fmt::format("{} nets with ", members_.size()) : "",
                       fmt::join(sizes, "-"), members_.size() * weights);
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors;
    SaveParameters(net_->graph(), kCellPrefix, members_, tensors);
    tensors[kCellRanges] = net_->outputs().Ranges();
    return tensors;
  }

 private:
  std::unique_ptr<const RecurrentNet> net_;
  std::vector<Floats> members_;
};

}  // namespace

std::unique_ptr<const Predictor> MakePredictor(std::unique_ptr<const RecurrentNet> net,
                                               std::vector<Floats> members) {
  return std::make_unique<RecurrentPredictor>(std::move(net), std::move(members));
}

std::unique_ptr<const Predictor> RestorePredictor(std::unique_ptr<RecurrentNet> net,
                                                  std::size_t members, const Tensors& tensors) {
  std::vector<Floats> parameters = RestoreParameters(net->graph(), kCellPrefix, members, tensors);
  net->outputs().SetRanges(tensors, kCellRanges);
  return MakePredictor(std::move(net), std::move(parameters));
}

}  // namespace lamella::net
