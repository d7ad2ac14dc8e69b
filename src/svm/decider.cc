#include "svm/decider.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace lamella::svm {

using kernels::kStrip;

namespace {

constexpr std::size_t kChunk = Strip<float>::kChunk;

constexpr std::size_t kFewRows = 8;
constexpr std::size_t kFewSparseInputs = 1024;  // a strip has a word for each, and may have a line

// Floats will do for classes, where only the side counts, if the estimate of their error is within
// the solver's usual tolerance. The true error is about a tenth of that estimate.
bool FloatWillDo(const Machine& machine, const Rounding& rounding) {
  const auto precise = [&](const Boundary& boundary) {
    return rounding.in_float * boundary.terms.Length() < 1e-3;
  };
  return rounding.allows_float && std::ranges::all_of(machine.boundaries, precise);
}

}  // namespace

Decider::Decider(const Machine& machine, const Vectors& support, ThreadPool& pool)
    : machine_(machine),
      layout_(Layout::For(support, machine.kernel)),
      parts_(RoundUp(support.rows, kChunk) / kChunk) {
  for (std::size_t boundary = 0; boundary < machine.boundaries.size(); ++boundary) {
    rhos_.push_back(machine.boundaries[boundary].rho);
    const std::vector<std::uint32_t>& rows = machine.boundaries[boundary].terms.rows;
    for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
      while (end < rows.size() && rows[end] / kChunk == rows[begin] / kChunk) ++end;
      parts_[rows[begin] / kChunk].push_back({boundary, {begin, end}});
    }
  }
  Crew crew(pool);
  const Crew::Shield shield(crew);  // a run that was cancelled still makes its model
  if (IsClassification(machine.formulation) && IsOfDotProducts(machine.kernel.kind)) {
    Points<float> points(support, layout_, crew);
    if (FloatWillDo(machine, Rounding::For(layout_, machine.kernel, points.LargestSquare()))) {
      support_.emplace(std::move(points));
    }
  }
  if (!support_) support_.emplace(Points<double>(support, layout_, crew));
}

void Decider::Decide(const Vectors& rows, ThreadPool& pool, const Sink& sink) const {
  const double cycles =
      static_cast<double>(rows.rows * (parts_.size() + 1) * kChunk) * layout_.cycles;
  const bool few = rows.rows <= kFewRows && IsOfDotProducts(machine_.kernel.kind) &&
                   (layout_.dense || rows.width <= kFewSparseInputs);
  const auto decide = [&]<class T>(const Points<T>& support) {
    if (few) return DecideFew(support, rows, sink);
    Crew(pool).ForEachStrip(rows.rows, cycles, [&](IndexRange lanes, Crew::Bench& bench) {
      DecideStrip(support, rows, lanes, bench.strip<T>(), sink);
    });
  };
  std::visit(decide, *support_);
}

template <class T>
void Decider::DecideFew(const Points<T>& support, const Vectors& rows, const Sink& sink) const {
  auto& strips = std::get<std::vector<Strip<T>>>(sideways_->strips);
  std::call_once(sideways_->built, [&] {
    std::vector<std::uint32_t>& all = sideways_->rows;
    all.resize(support.squares().size());
    std::iota(all.begin(), all.end(), 0);
    strips.resize(RoundUp(all.size(), kStrip) / kStrip);
    for (std::size_t first = 0; first < all.size(); first += kStrip) {
      strips[first / kStrip].Load(
          machine_.kernel, support,
          RowList(all).subspan(first, std::min(kStrip, all.size() - first)));
    }
  });

  const Points<T> points(rows, layout_, IndexRange{0, rows.rows});
  auto values = Aligned<T>::Uninitialized(strips.size() * kStrip);
  for (std::uint32_t row = 0; row < rows.rows; ++row) {
    for (std::size_t i = 0; i < strips.size(); ++i) {
      strips[i].Write(points, RowList(&row, 1), [&](std::size_t) { return &values[i * kStrip]; });
    }
    std::vector<double> decisions(rhos_.size());
    for (const std::vector<Part>& parts : parts_) {
      for (const auto& [boundary, own] : parts) {
        const Terms& terms = machine_.boundaries[boundary].terms;
        kernels::Gram<T>::AccumulateOne(values.data(),
                                        RowList(terms.rows).subspan(own.begin, own.size()),
                                        &terms.factors[own.begin], decisions[boundary]);
      }
    }
    for (std::size_t i = 0; i < decisions.size(); ++i) decisions[i] -= rhos_[i];
    sink(row, decisions);
  }
}

template <class T>
void Decider::DecideStrip(const Points<T>& support, const Vectors& rows, IndexRange lanes,
                          Strip<T>& strip, const Sink& sink) const {
  const std::vector<Boundary>& boundaries = machine_.boundaries;
  const Points<T> points(rows, layout_, lanes);
  std::array<std::uint32_t, kStrip> own{};
  std::iota(own.begin(), own.end(), 0);
  strip.Load(machine_.kernel, points, RowList(own).first(lanes.size()));

  Aligned<double> sums(boundaries.size() * kStrip);
  std::array<std::uint32_t, kChunk> list{};
  std::array<const T*, kChunk> used{};
  std::array<T, kChunk> factors{};
  for (std::size_t chunk = 0; chunk < parts_.size(); ++chunk) {
    const std::size_t first = chunk * kChunk;
    std::iota(list.begin(), list.end(), first);
    const auto lines = strip.Lines(
        support, RowList(list).first(std::min(kChunk, support.squares().size() - first)));
    for (const Part& part : parts_[chunk]) {
      const Terms& terms = boundaries[part.boundary].terms;
      for (std::size_t i = 0; i < part.terms.size(); ++i) {
        used[i] = lines[terms.rows[part.terms.begin + i] - first];
        factors[i] = static_cast<T>(terms.factors[part.terms.begin + i]);
      }
      kernels::Gram<T>::Accumulate(std::span(used).first(part.terms.size()), factors.data(), 0,
                                   {&sums[part.boundary * kStrip], kStrip});
    }
  }

  // Rows are read out a cache line at a time, which counts when there are many boundaries.
  constexpr std::size_t kTogether = 8;
  const std::size_t count = boundaries.size();
  std::vector<double> decisions(kTogether * count);
  for (std::size_t first = 0; first < lanes.size(); first += kTogether) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < kTogether; ++j) {
        decisions[j * count + i] = sums[i * kStrip + first + j] - rhos_[i];
      }
    }
    for (std::size_t j = 0; j < std::min(kTogether, lanes.size() - first); ++j) {
      sink(lanes.begin + first + j, std::span(decisions).subspan(j * count, count));
    }
  }
}

}  // namespace lamella::svm
