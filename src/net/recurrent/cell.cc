#include "net/recurrent/cell.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernels/dense.h"
#include "kernels/layout.h"
#include "kernels/spatial.h"
#include "net/recurrent/sequence_layout.h"

namespace lamella::net {
namespace {

using kernels::Combination;
using kernels::ConstView;
using kernels::Padded;
using kernels::Precision;
using kernels::View;

// Returns the smallest range that covers all the blocks.
IndexRange HullOf(const std::vector<IndexRange>& blocks) {
  return {std::ranges::min(blocks, {}, &IndexRange::begin).begin,
          std::ranges::max(blocks, {}, &IndexRange::end).end};
}

// Lists the blocks' columns, counted from the start of their hull.
std::vector<std::size_t> ColumnsOf(const std::vector<IndexRange>& blocks) {
  const std::size_t first = HullOf(blocks).begin;
  std::vector<std::size_t> columns;
  for (const IndexRange block : blocks) {
    for (std::size_t col = block.begin; col < block.end; ++col) columns.push_back(col - first);
  }
  return columns;
}

}  // namespace

std::vector<IndexRange> Blocks(std::size_t first, std::size_t count, std::size_t size) {
  std::vector<IndexRange> blocks;
  for (; blocks.size() < count; first += Padded(size)) blocks.push_back({first, first + size});
  return blocks;
}

void SumAffineGradient(ConstView inputs, ConstView deltas, bool accumulate, Workspace& workspace,
                       AffineGradient& gradient) {
  constexpr std::size_t kRowsInCache = 96;
  const Precision precision = PrecisionFor(workspace.precision, inputs.cols, deltas.cols);
  kernels::Prefetcher nothing;
  for (std::size_t first = 0; first < inputs.rows; first += kRowsInCache, accumulate = true) {
    const std::size_t count = std::min(kRowsInCache, inputs.rows - first);
    kernels::WeightGradient(precision,
                            PackedRows(precision, inputs.Rows(first, count), workspace.left),
                            PackedRows(precision, deltas.Rows(first, count), workspace.right),
                            accumulate, gradient.weights.view(), nothing);
    kernels::BiasGradient(deltas.Rows(first, count), accumulate, gradient.biases.data());
  }
}

// One thread's memory for a cell. With n sequences, the tape's first n rows have their initial
// states, and row n + r has the results of packed row r.
struct Cell::Tape {
  kernels::Panels rows;
  kernels::Panels scratch;
  kernels::Panels gradient;        // Gradients::columns
  kernels::Panels input_gradient;  // for each packed row
  std::vector<Operand> weights;
  std::vector<Operand> transposed_weights;
};

Cell::Cell(const CellSpec& spec, const Widths& widths) : is_top_(spec.is_top) {
  state_blocks_ = Blocks(widths.state_is_hidden ? 0 : Padded(spec.units), widths.state_blocks,
                         widths.block_size);
  state_ = HullOf(state_blocks_);
  hidden_ = widths.state_is_hidden ? state_blocks_.back() : IndexRange{0, spec.units};
  input_ = {Padded(state_.end), Padded(state_.end) + spec.inputs()};
  work_ = {Padded(input_.end), Padded(input_.end) + widths.work};
  for (const auto& lower : spec.graph.layers) state_offset_ += lower->state_size;
  sources = {spec.graph.layers.size() - 1};
  shape.channels = spec.units;
  state_size = widths.state_blocks * widths.block_size;
  dropout = learns = true;
}

// The first cell's tensors have no number, as in the files of single-layer nets.
std::string Cell::TensorName(std::string_view name) const {
  return sources[0] == 0 ? std::string(name) : fmt::format("{}.{}", sources[0], name);
}

void Cell::AddProjection(const CellSpec& spec, std::string_view name,
                         const std::vector<IndexRange>& from, const std::vector<IndexRange>& to) {
  const Projection& columns = projections_.emplace_back(Projection{HullOf(from), HullOf(to)});
  Affine& affine = affines.emplace_back(
      spec.graph.ReserveAffine(TensorName(name), columns.from.size(), columns.to.size()));
  affine.input_order = ColumnsOf(from);
  affine.unit_order = ColumnsOf(to);
}

void Cell::AddOutputProjection(const CellSpec& spec, IndexRange to) {
  projections_.push_back({hidden_, to});
  Affine& alias = affines.emplace_back(spec.output_layer);
  alias.name.clear();
  alias.tied = true;
}

void Cell::AddVector(const CellSpec& spec, std::string_view name, std::size_t size) {
  affines.push_back(spec.graph.ReserveAffine(TensorName(name), 0, size));
}

void Cell::Project(std::size_t which, const Step& step, View tape_rows, View out,
                   Activation function, View derivatives) const {
  const Affine& affine = affines[which];
  const Precision precision = PrecisionFor(step.workspace.precision, affine.inputs, affine.units);
  const ConstView inputs = Part(tape_rows, projections_[which].from);
  kernels::Prefetcher nothing;
  kernels::Forward(precision, PackedColumns(precision, inputs, step.workspace.left),
                   step.weights[which].view, step.parameters + affine.biases, function, {}, out,
                   derivatives, nothing);
}

void Cell::ProjectBack(std::size_t which, const Step& step, const Gradients& gradients,
                       View tape_rows, View out) const {
  const Affine& affine = affines[which];
  const Precision precision = PrecisionFor(step.workspace.precision, affine.inputs, affine.units);
  const ConstView deltas = Part(tape_rows, projections_[which].to);
  const ConstView transposed = gradients.transposed_weights[which].view;
  kernels::Backward(precision, PackedColumns(precision, deltas, step.workspace.left), transposed,
                    false, out.Cols(projections_[which].from.begin, transposed.cols));
}

template <class Copy>
void Cell::ForEachStateRun(View tape_row, const Copy& copy) const {
  for (std::size_t at = state_offset_; const IndexRange block : state_blocks_) {
    for (std::size_t col = block.begin; col < block.end; col += kernels::kPanel) {
      const std::size_t count = std::min(kernels::kPanel, block.end - col);
      copy(&tape_row(0, col), std::exchange(at, at + count), count);
    }
  }
}

void Cell::CopyState(const Batch& batch, std::size_t row, float* net_state) const {
  const View tape = batch.workspace.ScratchOf<Tape>(index).rows.view();
  ForEachStateRun(tape.Rows(batch.sequences->sequences().size() + row, 1),
                  [&](const float* values, std::size_t at, std::size_t count) {
                    std::copy_n(values, count, net_state + at);
                  });
}

Cell::Step Cell::StepAt(const Batch& batch, Tape& tape, std::size_t step) const {
  const SequenceLayout& layout = *batch.sequences;
  const std::size_t first = layout.sequences().size();
  const IndexRange packed = layout.RowsAt(step);
  const std::size_t before = step == 0 ? 0 : first + layout.RowsAt(step - 1).begin;
  return {batch.parameters,
          batch.workspace,
          tape.weights,
          tape.rows.view().Rows(before, packed.size()),
          tape.rows.view().Rows(first + packed.begin, packed.size()),
          tape.scratch.view().Rows(0, packed.size())};
}

void Cell::Forward(const Batch& batch, const Epilogue& epilogue, View out) const {
  const SequenceLayout& layout = *batch.sequences;
  Tape& tape = batch.workspace.ScratchOf<Tape>(index);
  if (tape.rows.view().rows == 0) {
    tape.rows = {layout.max_sequences() * (layout.max_length() + 1), TapeWidth()};
    tape.scratch = {layout.max_sequences() + 1, TapeWidth()};
    tape.weights.resize(projections_.size());
    tape.transposed_weights.resize(projections_.size());
  }
  for (std::size_t i = 0; Operand & operand : tape.weights) {
    const Affine& affine = affines[i++];
    operand.view = PackedRows(PrecisionFor(batch.workspace.precision, affine.inputs, affine.units),
                              affine.In(batch.parameters), operand.rounded);
  }
  const View initial = tape.rows.view().Rows(0, layout.sequences().size());
  const View results = tape.rows.view().Rows(initial.rows, batch.examples.size());
  const auto last_row = [&](std::size_t i) {
    return layout.RowsAt(layout.sequences()[i].steps.size() - 1).begin + i;
  };

  // The weight gradient sums over all the tape's rows. A sequence's last row starts no step, so
  // its deltas must be zero.
  kernels::Clear(initial);
  for (std::size_t i = 0; i < initial.rows; ++i) {
    kernels::Clear(Part(results, work_).Rows(last_row(i), 1));
    ForEachStateRun(initial.Rows(i, 1), [&](float* values, std::size_t at, std::size_t count) {
      std::copy_n(layout.sequences()[i].state + at, count, values);
    });
  }
  const View inputs = batch.Values(sources[0]);
  for (std::size_t t = 0; t < layout.length(); ++t) {
    const Step step = StepAt(batch, tape, t);
    kernels::Combine(Combination::kSet, inputs.Rows(layout.RowsAt(t).begin, step.before.rows),
                     Part(step.before, input_));
    ForwardStep(step);
  }
  for (std::size_t i = 0; i < initial.rows; ++i) {
    CopyState(batch, last_row(i), layout.sequences()[i].state);
  }

  const View hidden = Part(results, hidden_);
  if (!is_top_) kernels::Combine(Combination::kSet, hidden, out);
  for (std::size_t i = 0; is_top_ && i < out.rows; ++i) {
    kernels::Combine(Combination::kSet, hidden.Rows(layout.readouts()[i].row, 1), out.Rows(i, 1));
  }
  epilogue.Apply(out);
}

void Cell::ParameterGradient(const Batch& batch, std::span<AffineGradient> gradients) const {
  const SequenceLayout& layout = *batch.sequences;
  Tape& tape = batch.workspace.ScratchOf<Tape>(index);
  const bool wants_input = sources[0] > 0;
  const std::size_t end = wants_input ? input_.end : state_.end;
  for (std::size_t i = 0; Operand & operand : tape.transposed_weights) {
    const IndexRange from = projections_[i].from;
    const Affine& affine = affines[i++];
    const std::size_t wanted = std::clamp(end, from.begin, from.end) - from.begin;
    const View transposed = ScratchView(operand.transposed, affine.units, wanted);
    kernels::Transpose(affine.In(batch.parameters).Rows(0, wanted), transposed);
    operand.view = PackedRows(PrecisionFor(batch.workspace.precision, affine.inputs, affine.units),
                              transposed, operand.rounded);
  }
  for (AffineGradient& vector : gradients.subspan(projections_.size())) {
    std::ranges::fill(vector.biases, 0);
  }

  const View all = ScratchView(tape.gradient, layout.max_sequences(), input_.end);
  if (wants_input) ScratchView(tape.input_gradient, tape.rows.view().rows, input_.size());
  const std::span<const SequenceLayout::Readout> readouts = layout.readouts();
  const View deltas =
      batch.deltas->Of(index, is_top_ ? IndexRange{0, readouts.size()} : batch.examples);
  kernels::Clear(all);
  for (std::size_t t = layout.length(), left = is_top_ ? readouts.size() : 0; t-- > 0;) {
    const IndexRange packed = layout.RowsAt(t);
    const View columns = all.Rows(0, packed.size());
    const View of_hidden = Part(columns, hidden_);
    if (!is_top_) {
      kernels::Combine(Combination::kAdd, deltas.Rows(packed.begin, packed.size()), of_hidden);
    }
    for (; left > 0 && readouts[left - 1].row >= packed.begin; --left) {
      kernels::Combine(Combination::kAdd, deltas.Rows(left - 1, 1),
                       of_hidden.Rows(readouts[left - 1].row - packed.begin, 1));
    }
    BackwardStep(StepAt(batch, tape, t),
                 {columns, wants_input, gradients, tape.transposed_weights});
    if (!wants_input) continue;
    kernels::Combine(Combination::kSet, Part(columns, input_),
                     tape.input_gradient.view().Rows(packed.begin, packed.size()));
  }

  const View used = tape.rows.view().Rows(0, layout.sequences().size() + batch.examples.size());
  for (std::size_t i = 0; i < projections_.size(); ++i) {
    SumAffineGradient(Part(used, projections_[i].from), Part(used, projections_[i].to),
                      affines[i].tied, batch.workspace, gradients[i]);
  }
}

void Cell::AddInputGradient(const Batch& batch, std::size_t /*source*/, View gradient) const {
  kernels::Combine(Combination::kAdd, batch.workspace.ScratchOf<Tape>(index).input_gradient.view(),
                   gradient);
}

}  // namespace lamella::net
