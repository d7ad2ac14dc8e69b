#include "net/recurrent/recurrent_predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "net/graph/lowering.h"

namespace lamella::net {
namespace {

std::string TensorOf(std::string_view array) { return fmt::format("cell.{}", array); }

class RecurrentPredictor : public Predictor, public Exportable, public Stateful {
 public:
  RecurrentPredictor(std::unique_ptr<const Recurrent> net, std::vector<Floats> members)
      : net_(std::move(net)), members_(std::move(members)) {
    const Cell::Plan& plan = net_->plan();
    const bool taps = plan.kind == CellKind::kGamma;
    const std::size_t size = taps ? plan.inputs : net_->cell().columns().context.size();
    for (std::size_t k = 0; k < size * (taps ? plan.taps : 1); ++k)
      places_.push_back(k / size * kernels::Padded(size) + k % size);
  }

  std::vector<float> Predict(const Inputs& inputs, ThreadPool& pool) const override {
    const std::vector<std::uint32_t> all = inputs.AllRows();
    kernels::Panels mean(inputs.rows, net_->outputs().Units());
    for (const Floats& parameters : members_) {
      net_->Logits(parameters, inputs, all, pool, [&](std::size_t first, kernels::View sums) {
        AddShare(sums, mean.view().Rows(first, sums.rows));
      });
    }
    return OutputsOf(mean);
  }

  [[nodiscard]] std::size_t StateWidth() const override { return members_.size() * places_.size(); }

  // A memory has the contexts of all the members.
  std::vector<float> FinalStates(const Inputs& inputs, ThreadPool& pool) const override {
    std::vector<float> memories(inputs.rows * StateWidth());
    for (std::size_t m = 0; m < members_.size(); ++m) {
      PutContexts(net_->Contexts(members_[m], inputs, pool), m, memories);
    }
    return memories;
  }

  std::vector<float> Step(const Inputs& inputs, std::span<float> memories,
                          ThreadPool& pool) const override {
    const std::size_t width = net_->ContextWidth();
    kernels::Panels mean(inputs.rows, net_->outputs().Units());
    Floats contexts(inputs.rows * width);
    for (std::size_t m = 0; m < members_.size(); ++m) {
      for (std::size_t row = 0; row < inputs.rows; ++row) {
        const float* state = &memories[row * StateWidth() + m * places_.size()];
        for (const std::size_t at : places_) contexts[row * width + at] = *state++;
      }
      AddShare(net_->Step(members_[m], inputs, contexts, pool).view(), mean.view());
      PutContexts(contexts, m, memories);
    }
    return OutputsOf(mean);
  }

  ops::Value Lower(const ops::Row& row, ops::Value& state) const override {
    const std::size_t width = StateWidth() / members_.size();
    std::vector<ops::Value> contexts;
    ops::Value total;
    for (const Floats& parameters : members_) {
      contexts.push_back(state.width > 0 ? state.Slice(contexts.size() * width, width)
                                         : Gather(row.all, std::vector<std::int32_t>(width, -1)));
      const ops::Value sums = ExpressSums(*net_, parameters, row.all, contexts.back());
      total = total.width > 0 ? total + sums : sums;
    }
    if (state.width > 0) state = Concat(contexts);
    return net_->outputs().LowerPredictions(total / static_cast<double>(members_.size()));
  }

  [[nodiscard]] std::string Describe() const override {
    const Cell::Columns& columns = net_->cell().columns();
    std::size_t weights = 0;
    for (const Recurrent::Array& array : net_->Arrays()) weights += array.offsets.size();
    return fmt::format("{}layers {}-{}-{}, {} weights",
                       members_.size() > 1 ? fmt::format("{} nets with ", members_.size()) : "",
                       columns.input.size(), columns.hidden.size(), net_->outputs().Units(),
                       members_.size() * (weights - net_->outputs().Units()));
  }

  [[nodiscard]] Tensors Save() const override {
    Tensors tensors;
    for (auto& [name, shape, offsets] : net_->Arrays()) {
      std::vector<float> values;
      for (const Floats& parameters : members_) {
        for (const std::size_t at : offsets) values.push_back(parameters[at]);
      }
      shape.insert(shape.begin(), members_.size());
      tensors[TensorOf(name)] = {shape, std::move(values)};
    }
    tensors[TensorOf("ranges")] = net_->outputs().Ranges();
    return tensors;
  }

 private:
  void AddShare(kernels::ConstView sums, kernels::View mean) const {
    for (std::size_t r = 0; r < sums.rows; ++r) {
      for (std::size_t k = 0; k < sums.cols; ++k) {
        mean(r, k) += sums(r, k) / static_cast<float>(members_.size());
      }
    }
  }

  void PutContexts(const Floats& contexts, std::size_t member, std::span<float> memories) const {
    const std::size_t width = net_->ContextWidth();
    for (std::size_t row = 0; row * width < contexts.size(); ++row) {
      float* state = &memories[row * StateWidth() + member * places_.size()];
      for (const std::size_t at : places_) *state++ = contexts[row * width + at];
    }
  }

  [[nodiscard]] std::vector<float> OutputsOf(const kernels::Panels& sums) const {
    std::vector<float> outputs(sums.view().rows * net_->outputs().Width());
    net_->outputs().Predict(sums.view(), outputs.data());
    return outputs;
  }

  std::unique_ptr<const Recurrent> net_;
  std::vector<Floats> members_;
  std::vector<std::size_t> places_;  // of the floats of a state, within a padded context
};

}  // namespace

std::unique_ptr<const Predictor> MakePredictor(std::unique_ptr<const Recurrent> net,
                                               std::vector<Floats> members) {
  return std::make_unique<RecurrentPredictor>(std::move(net), std::move(members));
}

std::vector<Floats> RestoreMembers(const Recurrent& net, std::size_t count,
                                   const Tensors& tensors) {
  // Before the options can ask for far more memory than the file takes.
  for (const Projection& projection : net.cell().projections()) {
    const auto total = [](std::span<const IndexRange> blocks) {
      std::size_t sum = 0;
      for (const IndexRange block : blocks) sum += block.size();
      return sum;
    };
    ValuesOf<float>(tensors, TensorOf(projection.name) + ".weight",
                    {count, total(projection.units), total(projection.inputs)});
  }
  std::vector<Floats> members(count);
  for (Floats& parameters : members) parameters = Floats(net.BufferSize());
  for (auto& [name, shape, offsets] : net.Arrays()) {
    shape.insert(shape.begin(), count);
    const float* value = ValuesOf<float>(tensors, TensorOf(name), shape).data();
    for (Floats& parameters : members) {
      for (const std::size_t at : offsets) parameters[at] = *value++;
    }
  }
  return members;
}

}  // namespace lamella::net
