#include "features/encoders/sparse.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/export/self_test_cells.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

constexpr CellProblem kUnknownIndex = {6, "unknown-index", "an index that no training row had",
                                       "passed over"};

// Indices below this are looked up in an array.
constexpr std::uint32_t kLow = 1 << 22;

// Sorts the entries of a row and adds up those of one input, since spare inputs may come in any
// order and more than once. Returns how many entries are left.
std::size_t SortAndMerge(std::uint32_t* inputs, float* values, std::size_t count) {
  std::vector<std::pair<std::uint32_t, float>> entries(count);
  for (std::size_t i = 0; i < count; ++i) entries[i] = {inputs[i], values[i]};
  std::ranges::sort(entries);
  std::size_t kept = 0;
  for (const auto& [input, value] : entries) {
    const bool again = kept > 0 && inputs[kept - 1] == input;
    const float sum = again ? values[--kept] + value : value;
    inputs[kept] = input;
    values[kept] = sum;
    kept += sum != 0 ? 1 : 0;
  }
  return kept;
}

std::optional<ColumnInfo> DetectSparse(ColumnEvidence& evidence) {
  const auto* column = std::get_if<SparseColumn>(&evidence.column.cells);
  if (column == nullptr) return std::nullopt;
  std::size_t entries = 0;
  for (const std::size_t row : evidence.rows) {
    for (std::size_t i = column->starts[row]; i < column->starts[row + 1]; ++i) {
      entries += column->values[i] != 0 ? 1 : 0;
    }
  }
  if (entries == 0) return ColumnInfo{"", ColumnKind::kEmpty};
  const double mean = static_cast<double>(entries) / static_cast<double>(evidence.rows.size());
  return ColumnInfo{"", ColumnKind::kSparse, 0, fmt::format("{:.1f} non-zeros in a row", mean)};
}

// Scaling divides each index by its largest absolute value, unless the rows already have unit norm.
// An input that training never saw gets the median factor.
EncoderPtr FitSparse(const TrainingColumn& data) {
  const auto& column = std::get<SparseColumn>(data.column.cells);
  const EncoderOptions& options = data.options;
  std::vector<float> low;
  std::map<std::uint32_t, float> high;
  bool unit_rows = true;
  for (const std::size_t row : data.rows) {
    double square = 0;
    for (std::size_t i = column.starts[row]; i < column.starts[row + 1]; ++i) {
      const std::uint32_t index = column.indices[i];
      if (index >= low.size() && index < kLow) low.resize(index + 1);
      float& largest = index < kLow ? low[index] : high[index];
      largest = std::max(largest, std::abs(column.values[i]));
      square += double{column.values[i]} * column.values[i];
    }
    unit_rows &= square == 0 || std::abs(square - 1) < 0.01;
  }
  std::vector<std::uint32_t> indices;
  std::vector<float> factors;
  const auto add = [&](std::uint32_t index, float largest) {
    if (largest == 0) return;
    indices.push_back(index);
    factors.push_back(options.scale && !unit_rows && std::isnormal(largest) ? 1 / largest : 1);
  };
  for (std::uint32_t index = 0; index < low.size(); ++index) add(index, low[index]);
  for (const auto& [index, largest] : high) add(index, largest);

  std::vector<float> ranked = factors.empty() ? std::vector<float>{1} : factors;
  const auto median = ranked.begin() + std::ssize(ranked) / 2;
  std::ranges::nth_element(ranked, median);
  if (!options.whole_width || column.width.value_or(kLow) >= kLow) {
    factors.resize(factors.size() + std::min(options.spare, 256 + factors.size() / 2), *median);
    return std::make_shared<SparseEncoder>(std::move(indices), std::move(factors), column.width);
  }
  std::vector<float> all_factors(*column.width, *median);
  for (std::size_t i = 0; i < indices.size(); ++i) all_factors.at(indices[i] - 1) = factors[i];
  indices.resize(all_factors.size());
  std::iota(indices.begin(), indices.end(), 1);
  return std::make_shared<SparseEncoder>(std::move(indices), std::move(all_factors), column.width);
}

EncoderPtr LoadSparse(const SavedEncoder& saved) {
  const auto& indices = ValuesOf<std::uint32_t>(saved.tensors, saved.prefix + ".indices");
  const auto& factors = ValuesOf<float>(saved.tensors, saved.prefix + ".factors");
  if (factors.empty() || factors.size() < indices.size() ||
      std::ranges::adjacent_find(indices, std::greater_equal()) != indices.end()) {
    Fail("its indices are out of order");
  }
  std::optional<std::size_t> width;
  if (saved.json.contains("width")) {
    width = saved.json["width"].get<std::size_t>();
    if (width > UINT32_MAX || (!indices.empty() && (indices[0] == 0 || indices.back() > width))) {
      Fail("its indices lie outside its width");
    }
  }
  return std::make_shared<SparseEncoder>(indices, factors, width,
                                         saved.json.value("selected", false));
}

}  // namespace

const EncoderType kSparseType = {ColumnKind::kSparse, "sparse",  ReadMode::kInfer,
                                 DetectSparse,        FitSparse, LoadSparse};

SparseEncoder::SparseEncoder(std::vector<std::uint32_t> indices, std::vector<float> factors,
                             std::optional<std::size_t> width, bool selected)
    : indices_(std::move(indices)),
      factors_(std::move(factors)),
      width_(width),
      selected_(selected) {
  for (std::uint32_t input = 0; input < indices_.size() && indices_[input] < kLow; ++input) {
    low_slots_.resize(indices_[input]);
    low_slots_.push_back({input, factors_[input]});
  }
}

inline SparseEncoder::Slot SparseEncoder::SlotOf(std::uint32_t index) const {
  if (index < low_slots_.size()) return low_slots_[index];
  const auto found = std::ranges::lower_bound(indices_, index);
  if (found == indices_.end() || *found != index) return {};
  const auto input = static_cast<std::uint32_t>(found - indices_.begin());
  return {input, factors_[input]};
}

EncoderPtr SparseEncoder::Select(std::span<const std::uint32_t> indices) const {
  std::vector kept(indices.begin(), indices.end());
  std::ranges::sort(kept);
  std::vector<float> factors(kept.size());
  std::ranges::transform(kept, factors.begin(), [&](std::uint32_t i) { return SlotOf(i).factor; });
  return std::make_shared<SparseEncoder>(std::move(kept), std::move(factors), width_, true);
}

SparseColumn SparseEncoder::Transform(const SparseColumn& column, const Rows& rows,
                                      Strays& unknown) const {
  const std::size_t spare = factors_.size() - indices_.size();
  SparseColumn out;
  std::size_t entries = 0;
  for (const std::size_t row : rows) entries += column.starts[row + 1] - column.starts[row];
  out.indices.resize(entries);
  out.values.resize(entries);
  out.starts.reserve(rows.size() + 1);
  for (const std::size_t row : rows) {
    std::uint32_t* const inputs = out.indices.data() + out.starts.back();
    float* const values = out.values.data() + out.starts.back();
    std::size_t count = 0;
    bool ascending = true;
    for (std::size_t i = column.starts[row], end = column.starts[row + 1]; i < end; ++i) {
      const std::uint32_t soon = column.indices[std::min(i + 48, column.indices.size() - 1)];
      if (soon < low_slots_.size()) __builtin_prefetch(&low_slots_[soon]);
      if (column.values[i] == 0) continue;
      auto [input, factor] = SlotOf(column.indices[i]);
      if (input == kNoCategory) [[unlikely]] {
        if (spare == 0) {
          if (IsUnexpected(column.indices[i])) unknown.Add(row, std::to_string(column.indices[i]));
          continue;
        }
        input = indices_.size() + column.indices[i] % spare;
        factor = factors_[input];
        ascending = false;
      }
      inputs[count] = input;
      values[count] = column.values[i] * factor;
      if (values[count] == 0) [[unlikely]] {
        continue;
      }
      ++count;
    }
    if (!ascending) count = SortAndMerge(inputs, values, count);
    out.starts.push_back(out.starts.back() + count);
  }
  out.indices.resize(out.starts.back());
  out.values.resize(out.starts.back());
  return out;
}

void SparseEncoder::Encode(InputWriter& writer) const {
  const std::string& file = writer.table().source().name;
  const auto* sparse = std::get_if<SparseColumn>(&writer.column().cells);
  if (sparse == nullptr)
    Fail("{}: the model takes {} as index:value pairs", file, Quoted(writer.column().name));
  if (width_ && !sparse->width && std::ranges::count(sparse->indices, 0) > 0) {
    Fail(
        "{} has the index 0, but the model was trained on a matrix, whose columns count from 1; "
        "write the file with those indices, as by zero_based=False",
        file);
  }
  Strays unknown;
  writer.AddSparse(Transform(*sparse, writer.rows(), unknown), factors_.size());
  writer.Warn(kUnknownIndex, unknown);
}

void SparseEncoder::RequestRawInput(const FeatureColumn& feature, RawColumns& raw) const {
  constexpr std::size_t kWidestMatrix = 1 << 24;
  raw.RequestMatrix(
      feature.column, FirstIndex(),
      1 + std::max<std::size_t>(width_.value_or(1), indices_.empty() ? 0 : indices_.back()));
  const std::size_t end = raw.EndOfMatrix(feature.column);
  if (end - FirstIndex() > kWidestMatrix) {
    Fail(
        "the indices of {} reach {}, and an export takes a matrix of at most {} columns; number "
        "them anew",
        Quoted(feature.column), end - 1, kWidestMatrix);
  }
  if (factors_.size() > indices_.size() && !width_) {
    raw.Report(Note("indices-not-exported",
                    "the export has no place for indices above {}, which the model may have "
                    "learned from later in its stream",
                    end - 1));
  }
}

// The known indices are gathered from the matrix. Each spare input is the sum of the columns that
// hash to it.
void SparseEncoder::Lower(const FeatureColumn& feature, LoweredInputs& inputs) const {
  const auto [matrix, first_index] = inputs.raw().MatrixOf(feature.column);
  std::vector<std::int32_t> known;
  known.reserve(indices_.size());
  for (const std::uint32_t index : indices_)
    known.push_back(static_cast<std::int32_t>(index - first_index));
  std::vector<std::vector<std::size_t>> sources(factors_.size() - indices_.size());
  for (std::size_t place = 0; !sources.empty() && place < matrix.width; ++place) {
    const auto index = static_cast<std::uint32_t>(first_index + place);
    if (SlotOf(index).input == kNoCategory) sources[index % sources.size()].push_back(place);
  }
  ops::SparseWeights spare;
  for (const std::vector<std::size_t>& places : sources) {
    for (const std::size_t place : places) spare.Add(place, 1);
    spare.EndUnit();
  }
  const auto imputed = [](ops::Value x) { return ops::Select(Equal(x, x), x, 0.0); };
  inputs.AddSparse(ops::Concat({imputed(Gather(matrix, known)),
                                MatMul(imputed(matrix), std::move(spare), ops::Type::kFloat)}) *
                   std::vector<double>(factors_.begin(), factors_.end()));
}

ColumnCells SparseEncoder::MakeSelfTestCells(const SelfTestCells& maker) const {
  SparseColumn sparse{.width = width_};
  const std::size_t stride = maker.complete ? 1 : 2 + indices_.size() / 16;
  for (std::size_t row = 0; row < SelfTestCells::kRows; ++row) {
    for (std::size_t i = row % stride; i < indices_.size(); i += stride) {
      sparse.indices.push_back(indices_[i]);
      sparse.values.push_back(0.25F / factors_[i]);
    }
    sparse.starts.push_back(sparse.values.size());
  }
  return sparse;
}

InputInfo SparseEncoder::DescribeInput(const std::string& column, std::size_t index) const {
  if (index >= indices_.size()) return {HashedInputName(column, index - indices_.size())};
  return ScaledInput(fmt::format("{}[{}]", column, indices_[index]), indices_[index] - FirstIndex(),
                     {.gain = factors_[index]});
}

void SparseEncoder::Annotate(ColumnInfo& info) const {
  const std::size_t last = indices_.empty() ? 0 : indices_.back();
  info.first_index = FirstIndex();
  info.open_ended = !width_;
  info.width = width_.value_or(last + 1 - info.first_index);
}

std::vector<Attribute> SparseEncoder::SplitIntoAttributes(const InputColumn& column) const {
  std::vector<Attribute> attributes(indices_.size());
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const std::size_t entry = column.sparse.begin + i;
    attributes[i] = {.column = column.name, .index = indices_[i], .sparse = {entry, entry + 1}};
  }
  return attributes;
}

nlohmann::json SparseEncoder::Save(const std::string& prefix, Tensors& tensors) const {
  tensors[prefix + ".indices"] = VectorTensor(indices_);
  tensors[prefix + ".factors"] = VectorTensor(factors_);
  nlohmann::json json = nlohmann::json::object();
  if (width_) json["width"] = *width_;
  if (selected_) json["selected"] = true;
  return json;
}

}  // namespace lamella
