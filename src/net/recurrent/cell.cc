#include "net/recurrent/cell.h"

#include <algorithm>
#include <utility>

#include "kernels/dense.h"
#include "kernels/gates.h"
#include "kernels/spatial.h"

namespace lamella::net {
namespace {

using kernels::Combination;
using kernels::ConstView;
using kernels::kPanel;
using kernels::Padded;
using kernels::Panels;
using kernels::Precision;
using kernels::View;

// So many stretches of one size, each of which starts a panel.
std::vector<IndexRange> Blocks(std::size_t count, std::size_t size) {
  std::vector<IndexRange> blocks(count);
  for (std::size_t i = 0; i < count; ++i) blocks[i] = {i * Padded(size), i * Padded(size) + size};
  return blocks;
}

// out = decay * in + more
void Fade(float decay, ConstView in, ConstView more, View out) {
  for (std::size_t row = 0; row < out.rows; ++row) {
    for (std::size_t k = 0; k < out.cols; ++k) out(row, k) = decay * in(row, k) + more(row, k);
  }
}

// A hidden layer over the context and the inputs. The three textbook nets differ only in what
// becomes of the context.
class ContextCell : public Cell {
 protected:
  // The context is so many blocks of one size. `feedback` are further columns of work.
  ContextCell(const Plan& plan, std::size_t blocks, std::size_t size, std::size_t feedback = 0)
      : Cell(plan.kind == CellKind::kElman ? 0 : plan.units, (blocks - 1) * Padded(size) + size,
             plan.inputs, Padded(plan.units) + feedback),
        activation_(plan.activation) {
    const std::size_t first_input = blocks * Padded(size);
    std::vector<IndexRange> inputs = Blocks(blocks, size);
    inputs.push_back({first_input, first_input + plan.inputs});
    std::ranges::reverse(inputs);
    const auto& [hidden, context, input, work] = columns();
    Add({.name = "hidden",
         .from = {context.begin, input.end},
         .to = {work.begin, work.begin + plan.units},
         .inputs = std::move(inputs),
         .units = Blocks(1, plan.units),
         .back = context.size()});
  }

  void ThroughLayer(const Step& step) const {
    const Projection& layer = projections()[0];
    layer.Apply(step.parameters, Part(step.before, layer.from), Part(step.after, columns().hidden),
                activation_, Part(step.before, layer.to));
  }

  // From the errors of the hidden values to those that they cause in the context.
  void BackThroughLayer(const Step& step, const Panels& turned, View errors, View below) const {
    const View deltas = Part(step.before, projections()[0].to);
    kernels::Combine(Combination::kMultiply, Part(errors, columns().hidden), deltas);
    kernels::Backward(Precision::kF32, deltas, turned.view(), false, below);
  }

 private:
  Activation activation_;
};

// The context is the last hidden values.
class Elman : public ContextCell {
 public:
  Elman(const Plan& plan, const Outputs& outputs) : ContextCell(plan, 1, plan.units) {
    AddOutputs(columns().work.end, outputs.Units());
  }

  void Forward(const Step& step) const override { ThroughLayer(step); }

  void Backward(const Step& step, std::span<const Panels> turned, View errors,
                float* /*gradient*/) const override {
    BackThroughLayer(step, turned[0], errors, errors);
  }
};

// context' = decay * context + outputs
class Jordan : public ContextCell {
 public:
  Jordan(const Plan& plan, const Outputs& outputs)
      : ContextCell(plan, 1, outputs.Units(), outputs.Units()),
        outputs_(outputs),
        decay_(plan.decay) {
    AddOutputs(columns().work.end - outputs.Units(), outputs.Units());
  }

  void Forward(const Step& step) const override {
    const Projection& last = projections().back();
    const View responses = Part(step.after, last.to);
    ThroughLayer(step);
    last.Apply(step.parameters, Part(step.after, last.from), responses);
    outputs_.Respond(responses);
    Fade(decay_, Part(step.before, columns().context), responses,
         Part(step.after, columns().context));
  }

  void Backward(const Step& step, std::span<const Panels> turned, View errors,
                float* /*gradient*/) const override {
    const auto& [hidden, context, input, work] = columns();
    const View deltas = Part(step.after, projections().back().to);
    outputs_.PassBack(Part(errors, context), deltas);
    kernels::Backward(Precision::kF32, deltas, turned[1].view(), false, Part(step.scratch, hidden));
    kernels::Combine(Combination::kAdd, Part(step.scratch, hidden), Part(errors, hidden));
    BackThroughLayer(step, turned[0], errors, Part(step.scratch, context));
    Fade(decay_, Part(errors, context), Part(step.scratch, context), Part(errors, context));
    kernels::Clear(Part(errors, hidden));
  }

 private:
  const Outputs& outputs_;
  float decay_;
};

// Each input is tap 0 of a chain of leaky units, with tap_k' = (1 - mu) tap_k + mu tap_(k-1). The
// context has the last tap first, so each is followed on the tape by the one that feeds it.
class Gamma : public ContextCell {
 public:
  Gamma(const Plan& plan, const Outputs& outputs)
      : ContextCell(plan, plan.taps, plan.inputs), tap_(Padded(plan.inputs)) {
    AddOutputs(columns().work.end, outputs.Units());
    AddDecays(plan.inputs);
  }

  void Forward(const Step& step) const override {
    ThroughLayer(step);
    const ConstView rates = RatesFor(step);
    const IndexRange context = columns().context;
    for (std::size_t col = context.begin; col < context.end; col += kPanel) {
      const float* const mu = &rates(0, (col - context.begin) % tap_);
      const float* const own = &step.before(0, col);
      const float* const source = &step.before(0, col + tap_);
      float* const next = &step.after(0, col);
      for (std::size_t line = 0; line < step.before.rows * kPanel; line += kPanel) {
        for (std::size_t k = 0, i = line; k < kPanel; ++k, ++i) {
          next[i] = own[i] + mu[k] * (source[i] - own[i]);
        }
      }
    }
  }

  void Backward(const Step& step, std::span<const Panels> turned, View errors,
                float* gradient) const override {
    const IndexRange context = columns().context;
    kernels::Clear(Part(step.scratch, columns().input));
    BackThroughLayer(step, turned[0], errors, Part(step.scratch, context));
    const ConstView rates = RatesFor(step);
    for (std::size_t col = context.begin; col < context.end; col += kPanel) {
      const float* const mu = &rates(0, (col - context.begin) % tap_);
      float* const slope = gradient + decays().begin + (col - context.begin) % tap_;
      const float* const own = &step.before(0, col);
      const float* const source = &step.before(0, col + tap_);
      const float* const own_error = &step.scratch(0, col);
      float* const source_error = &step.scratch(0, col + tap_);
      float* const error = &errors(0, col);
      for (std::size_t line = 0; line < errors.rows * kPanel; line += kPanel) {
        for (std::size_t k = 0, i = line; k < kPanel; ++k, ++i) {
          const float passed = mu[k] * error[i];
          slope[k] += passed * (1 - mu[k]) * (source[i] - own[i]);
          source_error[i] += passed;
          error[i] += own_error[i] - passed;
        }
      }
    }
    kernels::Clear(Part(errors, columns().hidden));
  }

 private:
  // mu = sigmoid(logit), in the spare row of the scratch.
  [[nodiscard]] ConstView RatesFor(const Step& step) const {
    const View rates = Part(step.scratch, columns().input).Rows(step.scratch.rows, 1);
    kernels::Combine(Combination::kSet, {step.parameters + decays().begin, 1, tap_, kPanel}, rates);
    kernels::Activate(Activation::kSigmoid, {}, rates, {});
    return rates;
  }

  std::size_t tap_;  // the columns of each
};

// kernels/gates.h has its equations.
class Gru : public Cell {
 public:
  Gru(const Plan& plan, const Outputs& outputs)
      : Cell(0, plan.units, plan.inputs, 4 * Padded(plan.units)) {
    const auto& [hidden, context, input, work] = columns();
    const std::size_t part = Padded(plan.units);
    const std::vector<IndexRange> parts = Blocks(3, plan.units);
    Add({.name = "input",
         .from = input,
         .to = {work.begin, work.end - part},
         .inputs = Blocks(1, plan.inputs),
         .units = {parts[1], parts[2], parts[0]}});
    Add({.name = "state",
         .from = context,
         .to = {work.begin + part, work.end},
         .inputs = Blocks(1, plan.units),
         .units = parts,
         .back = plan.units});
    AddOutputs(work.end, outputs.Units());
  }

  void Forward(const Step& step) const override {
    const Projection& input = projections()[0];
    const Projection& state = projections()[1];
    input.Apply(step.parameters, Part(step.before, input.from), Part(step.before, input.to));
    state.Apply(step.parameters, Part(step.before, state.from), Part(step.scratch, state.to));
    kernels::OpenGates(Part(step.before, state.from), Part(step.scratch, state.to),
                       Part(step.before, columns().work), Part(step.after, state.from));
  }

  void Backward(const Step& step, std::span<const Panels> turned, View errors,
                float* /*gradient*/) const override {
    const Projection& state = projections()[1];
    kernels::BackThroughGates(Part(step.before, state.from), Part(step.before, columns().work),
                              errors);
    kernels::Backward(Precision::kF32, Part(step.before, state.to), turned[1].view(), false,
                      Part(step.scratch, state.from));
    kernels::Combine(Combination::kAdd, step.scratch, errors);
  }
};

}  // namespace

void Projection::Apply(const float* parameters, ConstView x, View out, Activation h,
                       View slopes) const {
  kernels::Prefetcher nothing;
  kernels::Forward(Precision::kF32, x, In(parameters), parameters + biases, h, {}, out, slopes,
                   nothing);
}

void Projection::AddGradient(ConstView x, ConstView deltas, float* gradient) const {
  constexpr std::size_t kRowsInCache = 96;
  kernels::Prefetcher nothing;
  for (std::size_t first = 0; first < x.rows; first += kRowsInCache) {
    const std::size_t rows = std::min(kRowsInCache, x.rows - first);
    kernels::WeightGradient(Precision::kF32, x.Rows(first, rows), deltas.Rows(first, rows), true,
                            In(gradient), nothing);
    kernels::BiasGradient(deltas.Rows(first, rows), true, gradient + biases);
  }
}

std::unique_ptr<const Cell> Cell::Make(const Plan& plan, const Outputs& outputs) {
  if (plan.kind == CellKind::kElman) return std::make_unique<Elman>(plan, outputs);
  if (plan.kind == CellKind::kJordan) return std::make_unique<Jordan>(plan, outputs);
  if (plan.kind == CellKind::kGamma) return std::make_unique<Gamma>(plan, outputs);
  return std::make_unique<Gru>(plan, outputs);
}

Cell::Cell(std::size_t hidden, std::size_t context, std::size_t inputs, std::size_t work) {
  std::size_t next = 0;
  const auto take = [&](std::size_t count) {
    const std::size_t first = std::exchange(next, next + Padded(count));
    return IndexRange{first, first + count};
  };
  columns_ = {take(hidden), take(context), take(inputs), take(work)};
  if (hidden == 0) columns_.hidden = columns_.context;
}

void Cell::Add(Projection projection) {
  projection.weights = buffer_size_;
  projection.biases = projection.weights + kernels::PanelsIn(projection.to.size()) *
                                               kernels::StrideFor(projection.from.size());
  buffer_size_ = projection.biases + Padded(projection.to.size());
  projections_.push_back(std::move(projection));
}

void Cell::AddOutputs(std::size_t first_column, std::size_t units) {
  Add({.name = "output",
       .from = columns_.hidden,
       .to = {first_column, first_column + units},
       .inputs = Blocks(1, columns_.hidden.size()),
       .units = Blocks(1, units),
       .back = columns_.hidden.size()});
}

void Cell::AddDecays(std::size_t count) {
  decays_ = {buffer_size_, buffer_size_ + count};
  buffer_size_ += Padded(count);
}

}  // namespace lamella::net
