#include "net/recurrent/unroller.h"

#include <algorithm>

#include "base/random.h"
#include "net/recurrent/cell.h"

namespace lamella::net {

using kernels::View;

Unroller::Unroller(const Graph& graph, const Inputs& steps, const Readouts& readouts,
                   std::size_t max_sequences, std::size_t max_length, bool training,
                   kernels::Precision precision)
    : graph_(graph),
      steps_(steps),
      readouts_(readouts),
      training_(training),
      output_(graph.layers.size() - 1),
      layout_(max_sequences, max_length),
      workspace_{precision} {}

Batch Unroller::BatchFor(std::size_t layer) {
  const std::size_t count =
      layer == output_ ? layout_.readouts().size() : layout_.input_rows().size();
  return {parameters_, workspace_, values_, &deltas_, {0, count}, nullptr, {}, &layout_};
}

View Unroller::Forward(const float* parameters, std::span<const Sequence> sequences,
                       const kernels::Dropout& dropout) {
  parameters_ = parameters;
  drops_ = dropout.rate > 0;
  layout_.Pack(sequences, readouts_);
  if (const std::size_t count = layout_.readouts().size(); count >= readout_capacity_) {
    readout_capacity_ = count + count / 2 + 1;
    values_ = {};
    deltas_ = {};
    for (const auto& layer : graph_.layers) {
      const std::size_t rows = layer->index + 1 >= output_
                                   ? readout_capacity_
                                   : layout_.max_sequences() * layout_.max_length();
      values_.Add(rows, 1, layer->cols());
      deltas_.Add(rows, 1, training_ && layer->learns ? layer->cols() : 0);
    }
  }

  steps_.Expand(layout_.input_rows(), BatchFor(0).Values(0));
  for (std::size_t i = 1; i < output_; ++i) {
    const Batch reader = BatchFor(i + 1);
    const auto key = static_cast<std::uint32_t>(Random(dropout.key, Purpose::kDropout, i).Bits());
    graph_.layers[i]->Forward(
        BatchFor(i),
        {.dropout = {dropout.rate, key}, .derivatives = drops_ ? reader.Deltas(i) : View()},
        reader.Values(i));
  }
  const Batch batch = BatchFor(output_);
  const View logits = training_ ? batch.Deltas(output_) : batch.Values(output_);
  graph_.layers[output_]->Forward(batch, {}, logits);
  return logits;
}

void Unroller::ForwardInPieces(const float* parameters, std::span<Sequence> sequences,
                               const std::function<void(View logits)>& visit) {
  while (!sequences.empty() && sequences[0].steps.size() > 0) {
    piece_.clear();
    for (Sequence& rest : sequences) {
      if (rest.steps.size() == 0) break;
      piece_.push_back(readouts_.SplitOff(rest, rest.steps.begin + layout_.max_length()));
    }
    visit(Forward(parameters, piece_));
  }
}

void Unroller::CopyState(std::size_t row, float* state) {
  for (std::size_t i = 1; i < output_; ++i) {
    static_cast<const Cell&>(*graph_.layers[i]).CopyState(BatchFor(i), row, state);
  }
}

void Unroller::Backward(std::span<AffineGradient> gradients) {
  const Batch output = BatchFor(output_);
  SumAffineGradient(output.Values(output_ - 1), output.Deltas(output_), false, workspace_,
                    gradients.back());
  for (std::size_t i = output_ - 1, first = gradients.size() - 1; i > 0; --i) {
    // Only the top cell's last Affine can be tied, and its gradient is then the output layer's.
    const std::vector<Affine>& affines = graph_.layers[i]->affines;
    first -= std::ranges::count(affines, false, &Affine::tied);
    graph_.FindDeltas(i, BatchFor(i + 1), drops_);
    graph_.layers[i]->ParameterGradient(BatchFor(i), gradients.subspan(first, affines.size()));
  }
}

}  // namespace lamella::net
