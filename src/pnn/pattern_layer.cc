#include "pnn/pattern_layer.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "svm/inputs.h"

namespace lamella::pnn {
namespace {

using kernels::kTileWidth;
using kernels::Line;
using kernels::Parzen;

constexpr std::size_t kChunk = svm::KernelTile<double>::kChunk;

// Returns the middle of each number's range if that excludes zero, and otherwise zero, which keeps
// sparse rows sparse.
std::vector<double> OriginOf(const Inputs& centres) {
  const std::size_t numbers = centres.shape.numbers;
  std::vector<double> low(numbers, HUGE_VAL);
  std::vector<double> high(numbers, -HUGE_VAL);
  for (std::size_t at = 0; at < centres.rows * numbers; ++at) {
    low[at % numbers] = std::min<double>(low[at % numbers], centres.numbers[at]);
    high[at % numbers] = std::max<double>(high[at % numbers], centres.numbers[at]);
  }
  std::vector<double> origin(numbers);
  for (std::size_t i = 0; i < numbers; ++i) {
    if (low[i] > 0 || high[i] < 0) origin[i] = (low[i] + high[i]) / 2;
  }
  return origin;
}

// Packs (row - origin) * factors for a range of rows, as sparse rows. Empty factors are all 1.
svm::PackedRows<double> Pack(const svm::RowSource& rows, IndexRange range,
                             std::span<const double> origin, std::span<const double> factors) {
  svm::RowBuffer original;
  const auto get = [&](std::size_t row, svm::RowBuffer& buffer) {
    const auto add = [&](std::size_t input, double value) {
      buffer.Add(input, factors.empty() ? value : value * factors[input]);
    };
    const auto [indices, values] = rows.get(row, original);
    buffer.Clear();
    std::size_t at = 0;
    for (std::size_t input = 0; input < origin.size(); ++input) {
      add(input, (at < indices.size() && indices[at] == input ? values[at++] : 0) - origin[input]);
    }
    for (; at < indices.size(); ++at) add(indices[at], values[at]);
    return buffer.entries();
  };
  return {{rows.rows, rows.width, get}, {.dense = false}, range};
}

double* LinesOf(svm::Workers::Workspace& workspace, std::size_t count) {
  if (workspace.lines.size() < count * kTileWidth) {
    workspace.lines = Aligned<double>::Uninitialized(count * kTileWidth);
  }
  return workspace.lines.data();
}

}  // namespace

PatternLayer::PatternLayer(const Centres& centres, std::span<const double> sigmas)
    : centres_(centres),
      origin_(OriginOf(centres.inputs)),
      packed_(Pack(svm::RowsOf(centres.inputs), {0, centres.inputs.rows}, origin_, {})),
      all_(std::max(centres.inputs.rows, kTileWidth)),
      above_floors_(1 - std::accumulate(centres.floors.begin(), centres.floors.end(), 0.0)),
      offsets_(centres.inputs.rows) {
  std::iota(all_.begin(), all_.end(), 0);
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    if (i == 0 || chunks_.back().size() == kChunk || ClassOf({i, i}) != ClassOf(chunks_.back())) {
      chunks_.push_back({i, i});
    }
    ++chunks_.back().end;
  }
  SetSigmas(sigmas);
}

std::size_t PatternLayer::ClassOf(IndexRange chunk) const {
  return classes() == 0 ? 0 : static_cast<std::size_t>(centres_.targets[chunk.begin]);
}

void PatternLayer::SetSigmas(std::span<const double> sigmas) {
  precisions_ = Mapped(sigmas, [](double sigma) { return 1 / (sigma * sigma); });
  const auto [starts, indices, values] = packed_.sparse();
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    double square = 0;
    for (std::size_t at = starts[i]; at < starts[i + 1]; ++at) {
      square += precisions_[indices[at]] * values[at] * values[at];
    }
    offsets_[i] = std::log(centres_.weights[i]) - square / 2;
  }
}

double PatternLayer::Cycles(std::size_t rows) const {
  const std::size_t entries = packed_.sparse().starts[offsets_.size()];
  return static_cast<double>(rows) * static_cast<double>(16 * offsets_.size() + entries) / 8;
}

std::vector<float> PatternLayer::Predict(const svm::RowSource& rows, svm::Workers& workers,
                                         std::span<const Exclusion> exclusions) const {
  std::vector<float> predicted(rows.rows * outputs(), NAN);
  const auto predict = [&](IndexRange range, svm::Workers::Workspace& workspace) {
    const Pass pass(*this, rows, range, workspace, exclusions);
    for (std::size_t lane = 0; lane < range.size(); ++lane) {
      for (std::size_t k = 0; pass.HasOutputs(lane) && k < outputs(); ++k) {
        predicted[(range.begin + lane) * outputs() + k] = static_cast<float>(pass.Output(lane, k));
      }
    }
  };
  workers.ForEachTile(rows.rows, Cycles(rows.rows), predict);
  return predicted;
}

std::vector<std::uint32_t> PatternLayer::Nearest(const svm::RowSource& rows,
                                                 svm::Workers& workers) const {
  std::vector<std::uint32_t> nearest(rows.rows);
  const auto find = [&](IndexRange range, svm::Workers::Workspace& workspace) {
    const Tile tile(*this, rows, range, workspace);
    double* const lines = LinesOf(workspace, kChunk);
    Line top(std::numeric_limits<double>::lowest());
    Line index;
    for (const IndexRange chunk : chunks_) {
      tile.Dots(chunk, lines);
      Parzen::KeepLargest(lines, chunk.size(), &offsets_[chunk.begin], chunk.begin, top, index);
    }
    for (std::size_t lane = 0; lane < range.size(); ++lane) {
      nearest[range.begin + lane] = static_cast<std::uint32_t>(index[lane]);
    }
  };
  workers.ForEachTile(rows.rows, Cycles(rows.rows), find);
  return nearest;
}

ops::Value PatternLayer::Lower(ops::Value x) const {
  using ops::Type;
  const auto [starts, indices, values] = packed_.sparse();
  ops::SparseWeights weights;
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    for (std::size_t at = starts[i]; at < starts[i + 1]; ++at) weights.Add(indices[at], values[at]);
    weights.EndUnit();
  }
  std::vector<double> origin = origin_;
  origin.resize(x.width);
  const ops::Value scaled = (Cast(x, Type::kDouble) - origin) * precisions_;
  const ops::Value exponents = MatMul(scaled, std::move(weights), Type::kDouble) + offsets_;
  const ops::Value k = Exp(exponents - ReduceMax(exponents));
  if (classes() == 0) return Sum(k * centres_.targets) / Sum(k);

  ops::SparseWeights members;
  for (std::size_t label = 0, i = 0; label < classes(); ++label) {
    for (; i < offsets_.size() && ClassOf({i, i}) == label; ++i) members.Add(i, 1);
    members.EndUnit();
  }
  return MatMul(k, std::move(members), Type::kDouble) / Sum(k) * above_floors_ + centres_.floors;
}

PatternLayer::Tile::Tile(const PatternLayer& layer, const svm::RowSource& rows, IndexRange range,
                         svm::Workers::Workspace& workspace)
    : layer_(layer),
      packed_(Pack(rows, range, layer.origin_, layer.precisions_)),
      tile_(workspace.tile<double>()) {
  static const svm::Kernel kDotProduct{.kind = svm::KernelKind::kLinear};
  tile_.Load(kDotProduct, packed_, svm::RowList(layer.all_).first(range.size()));
}

void PatternLayer::Tile::Dots(IndexRange chunk, double* lines) const {
  tile_.Write(layer_.packed_, svm::RowList(layer_.all_).subspan(chunk.begin, chunk.size()),
              [lines](std::size_t i) { return lines + i * kTileWidth; });
}

PatternLayer::Pass::Pass(const PatternLayer& layer, const svm::RowSource& rows, IndexRange range,
                         svm::Workers::Workspace& workspace, std::span<const Exclusion> exclusions,
                         Use use)
    : layer_(layer),
      tile_(layer, rows, range, workspace),
      lines_(LinesOf(workspace, use == Use::kGradient ? layer.offsets_.size() : kChunk)),
      sums_(layer.outputs()),
      top_(std::numeric_limits<double>::lowest()) {
  const bool keeps_lines = use == Use::kGradient;
  const std::vector<Line> keys = Mapped(exclusions, [&](const Exclusion& exclusion) {
    Line line;
    std::copy_n(&exclusion.of_rows[range.begin], range.size(), line.begin());
    return line;
  });
  if (keeps_lines) tops_.reserve(layer.chunks_.size());
  for (const IndexRange chunk : layer.chunks_) {
    double* const lines = lines_ + (keeps_lines ? chunk.begin * kTileWidth : 0);
    tile_.Dots(chunk, lines);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      Parzen::ExcludeMatches(lines, chunk.size(), &exclusions[i].of_centres[chunk.begin], keys[i]);
    }
    kernels::ParzenSums& sums = sums_[layer.ClassOf(chunk)];
    Parzen::AddGaussians(lines, chunk.size(), &layer.offsets_[chunk.begin],
                         &layer.centres_.targets[chunk.begin],
                         keeps_lines ? kTileWidth : range.size(), sums);
    if (keeps_lines) tops_.push_back(sums.top);
  }

  // Each class has subtracted its own largest exponent, and now they all take the same one.
  for (std::size_t lane = 0; lane < kTileWidth; ++lane) {
    for (const auto& sums : sums_) top_[lane] = std::max(top_[lane], sums.top[lane]);
    for (auto& sums : sums_) {
      total_[lane] += sums.total[lane] *= std::exp(sums.top[lane] - top_[lane]);
    }
  }
}

double PatternLayer::Pass::Share(std::size_t lane, std::size_t output) const {
  return (layer_.classes() == 0 ? sums_[0].moment : sums_[output].total)[lane] / total_[lane];
}

double PatternLayer::Pass::Output(std::size_t lane, std::size_t output) const {
  const double share = Share(lane, output);
  return layer_.classes() == 0 ? share
                               : share * layer_.above_floors_ + layer_.centres_.floors[output];
}

// A share is f = sum k_i v_i / sum k_i, where v_i is centre i's target, or is 1 for the centres of
// one class. Its derivative with respect to exponent i is k_i (v_i - f) / sum k. Those derivatives
// add up to zero, so the term of the exponents that depends on x alone has no gradient either.
std::vector<double> PatternLayer::Pass::Gradient(std::span<const double> slopes,
                                                 std::span<const std::size_t> outputs,
                                                 std::span<const std::uint32_t> group_of,
                                                 std::size_t widths) const {
  const bool regression = layer_.classes() == 0;
  const kernels::ParzenCentres centres{layer_.packed_.sparse(), layer_.centres_.targets.data(),
                                       layer_.precisions_.data()};
  Line factors;
  Line shares;
  for (std::size_t lane = 0; lane < slopes.size(); ++lane) {
    if (!HasOutputs(lane)) continue;
    factors[lane] = slopes[lane] * layer_.above_floors_ / total_[lane];
    shares[lane] = Share(lane, outputs[lane]);
  }
  kernels::ParzenSlopes of_exponents;
  if (regression) of_exponents.slope = factors;
  Aligned<double> partial_sums(widths * kernels::kGradientLanes);
  for (std::size_t i = 0; const IndexRange chunk : layer_.chunks_) {
    const std::size_t label = layer_.ClassOf(chunk);
    for (std::size_t lane = 0; lane < slopes.size(); ++lane) {
      const double member = !regression && outputs[lane] == label ? 1 : 0;
      of_exponents.constant[lane] = factors[lane] * (member - shares[lane]);
      of_exponents.shift[lane] = tops_[i][lane] - top_[lane];
    }
    Parzen::AddPrecisionGradient(lines_ + chunk.begin * kTileWidth, chunk.size(), centres,
                                 chunk.begin, tile_.values(), of_exponents, group_of.data(),
                                 partial_sums.data());
    ++i;
  }
  std::vector<double> gradient(widths);  // log precision = -2 log sigma
  for (std::size_t at = 0; at < partial_sums.size(); ++at) {
    gradient[at / kernels::kGradientLanes] -= 2 * partial_sums[at];
  }
  return gradient;
}

}  // namespace lamella::pnn
