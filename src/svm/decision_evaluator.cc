#include "svm/decision_evaluator.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace lamella::svm {

using kernels::kTileWidth;

namespace {

constexpr std::size_t kChunk = KernelTile<float>::kChunk;

constexpr std::size_t kFewRows = 8;
constexpr std::size_t kFewSparseInputs = 1024;  // a sparse tile's memory grows with the width

// Classification needs only the sign of a decision value, so float kernel values suffice if their
// estimated error is within the solver's usual tolerance. The true error is about a tenth of the
// estimate.
bool FloatIsAccurateEnough(const SvmModel& model, const RoundingError& rounding) {
  const auto precise = [&](const DecisionBoundary& boundary) {
    return rounding.in_float * boundary.terms.Norm() < 1e-3;
  };
  return rounding.allows_float && std::ranges::all_of(model.boundaries, precise);
}

}  // namespace

DecisionEvaluator::DecisionEvaluator(const SvmModel& model, const RowSource& support,
                                     ThreadPool& pool)
    : model_(model),
      row_format_(RowFormat::For(support, model.kernel)),
      parts_(RoundUp(support.rows, kChunk) / kChunk) {
  for (std::size_t boundary = 0; boundary < model.boundaries.size(); ++boundary) {
    rhos_.push_back(model.boundaries[boundary].rho);
    const std::vector<std::uint32_t>& rows = model.boundaries[boundary].terms.rows;
    for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
      while (end < rows.size() && rows[end] / kChunk == rows[begin] / kChunk) ++end;
      parts_[rows[begin] / kChunk].push_back({boundary, {begin, end}});
    }
  }
  Workers workers(pool);
  const Workers::Uninterruptible uninterruptible(workers);  // a cancelled fit still makes its model
  if (IsClassification(model.formulation) && UsesDotProducts(model.kernel.kind)) {
    PackedRows<float> packed(support, row_format_, workers);
    if (FloatIsAccurateEnough(
            model, RoundingError::For(row_format_, model.kernel, packed.LargestSquare()))) {
      support_.emplace(std::move(packed));
    }
  }
  if (!support_) support_.emplace(PackedRows<double>(support, row_format_, workers));
}

void DecisionEvaluator::Evaluate(const RowSource& rows, ThreadPool& pool, const Sink& sink) const {
  const double cycles =
      static_cast<double>(rows.rows * (parts_.size() + 1) * kChunk) * row_format_.cycles;
  const bool few = rows.rows <= kFewRows && UsesDotProducts(model_.kernel.kind) &&
                   (row_format_.dense || rows.width <= kFewSparseInputs);
  const auto decide = [&]<class T>(const PackedRows<T>& support) {
    if (few) return EvaluateFew(support, rows, sink);
    Workers(pool).ForEachTile(rows.rows, cycles,
                              [&](IndexRange lanes, Workers::Workspace& workspace) {
                                EvaluateTile(support, rows, lanes, workspace.tile<T>(), sink);
                              });
  };
  std::visit(decide, *support_);
}

template <class T>
void DecisionEvaluator::EvaluateFew(const PackedRows<T>& support, const RowSource& rows,
                                    const Sink& sink) const {
  auto& tiles = std::get<std::vector<KernelTile<T>>>(support_tiles_->tiles);
  std::call_once(support_tiles_->built, [&] {
    std::vector<std::uint32_t>& all = support_tiles_->rows;
    all.resize(support.squares().size());
    std::iota(all.begin(), all.end(), 0);
    tiles.resize(RoundUp(all.size(), kTileWidth) / kTileWidth);
    for (std::size_t first = 0; first < all.size(); first += kTileWidth) {
      tiles[first / kTileWidth].Load(
          model_.kernel, support,
          RowList(all).subspan(first, std::min(kTileWidth, all.size() - first)));
    }
  });

  const PackedRows<T> packed(rows, row_format_, IndexRange{0, rows.rows});
  auto values = Aligned<T>::Uninitialized(tiles.size() * kTileWidth);
  for (std::uint32_t row = 0; row < rows.rows; ++row) {
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      tiles[i].Write(packed, RowList(&row, 1),
                     [&](std::size_t) { return &values[i * kTileWidth]; });
    }
    std::vector<double> decisions(rhos_.size());
    for (const std::vector<Part>& parts : parts_) {
      for (const auto& [boundary, own] : parts) {
        const KernelExpansion& terms = model_.boundaries[boundary].terms;
        kernels::Gram<T>::AccumulateOne(values.data(),
                                        RowList(terms.rows).subspan(own.begin, own.size()),
                                        &terms.coefficients[own.begin], decisions[boundary]);
      }
    }
    for (std::size_t i = 0; i < decisions.size(); ++i) decisions[i] -= rhos_[i];
    sink(row, decisions);
  }
}

template <class T>
void DecisionEvaluator::EvaluateTile(const PackedRows<T>& support, const RowSource& rows,
                                     IndexRange lanes, KernelTile<T>& tile,
                                     const Sink& sink) const {
  const std::vector<DecisionBoundary>& boundaries = model_.boundaries;
  const PackedRows<T> packed(rows, row_format_, lanes);
  std::array<std::uint32_t, kTileWidth> own{};
  std::iota(own.begin(), own.end(), 0);
  tile.Load(model_.kernel, packed, RowList(own).first(lanes.size()));

  Aligned<double> sums(boundaries.size() * kTileWidth);
  std::array<std::uint32_t, kChunk> list{};
  std::array<const T*, kChunk> used{};
  std::array<T, kChunk> coefficients{};
  for (std::size_t chunk = 0; chunk < parts_.size(); ++chunk) {
    const std::size_t first = chunk * kChunk;
    std::iota(list.begin(), list.end(), first);
    const auto lines = tile.Lines(
        support, RowList(list).first(std::min(kChunk, support.squares().size() - first)));
    for (const Part& part : parts_[chunk]) {
      const KernelExpansion& terms = boundaries[part.boundary].terms;
      for (std::size_t i = 0; i < part.terms.size(); ++i) {
        used[i] = lines[terms.rows[part.terms.begin + i] - first];
        coefficients[i] = static_cast<T>(terms.coefficients[part.terms.begin + i]);
      }
      kernels::Gram<T>::Accumulate(std::span(used).first(part.terms.size()), coefficients.data(), 0,
                                   {&sums[part.boundary * kTileWidth], kTileWidth});
    }
  }

  // Results are transposed a cache line at a time, which matters when there are many boundaries.
  constexpr std::size_t kTogether = 8;
  const std::size_t count = boundaries.size();
  std::vector<double> decisions(kTogether * count);
  for (std::size_t first = 0; first < lanes.size(); first += kTogether) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < kTogether; ++j) {
        decisions[j * count + i] = sums[i * kTileWidth + first + j] - rhos_[i];
      }
    }
    for (std::size_t j = 0; j < std::min(kTogether, lanes.size() - first); ++j) {
      sink(lanes.begin + first + j, std::span(decisions).subspan(j * count, count));
    }
  }
}

}  // namespace lamella::svm
