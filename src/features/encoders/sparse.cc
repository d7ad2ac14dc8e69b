// SparseEncoder encodes a column of index:value pairs, such as the rows of a LIBSVM file or of a
// SciPy sparse matrix. Each index that training saw gets an input. Values are only multiplied by a
// factor, as by scikit-learn's MaxAbsScaler, so that zeros stay zeros.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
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

class SparseEncoder final : public ColumnEncoder, private SparseInputs {
 public:
  // `width` is that of the training matrix, if it had a fixed one. `selected` says that feature
  // selection dropped indices, so that an unknown one is no surprise.
  SparseEncoder(SparseInputs inputs, std::optional<std::size_t> width, bool selected = false)
      : SparseInputs(std::move(inputs)), width_(width), selected_(selected) {
    for (std::uint32_t input = 0; input < indices.size() && indices[input] < kLow; ++input) {
      low_slots_.resize(indices[input]);
      low_slots_.push_back({input, factors[input]});
    }
  }

  void AddTo(InputShape& shape) const override { shape.sparse += factors.size(); }

  void Encode(InputWriter& writer) const override {
    const std::string& file = writer.table.source().name;
    const auto* cells = std::get_if<SparseColumn>(&writer.column().cells);
    if (cells == nullptr) {
      Fail("{}: the model takes {} as index:value pairs", file, Quoted(writer.column().name));
    }
    if (width_ && !cells->width && std::ranges::count(cells->indices, 0) > 0) {
      Fail(
          "{} has the index 0, but the model was trained on a matrix, whose columns count from 1; "
          "write the file with those indices, as by zero_based=False",
          file);
    }
    Strays unknown;
    writer.AddSparse(Transform(*cells, writer.rows, unknown), factors.size());
    writer.Warn(kUnknownIndex, unknown);
  }

  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    constexpr std::size_t kWidestMatrix = 1 << 24;
    const std::size_t end = raw.RequestMatrix(
        column, FirstIndex(),
        1 + std::max<std::size_t>(width_.value_or(1), indices.empty() ? 0 : indices.back()));
    if (end - FirstIndex() > kWidestMatrix) {
      Fail(
          "the indices of {} reach {}, and an export takes a matrix of at most {} columns; number "
          "them anew",
          Quoted(column), end - 1, kWidestMatrix);
    }
    if (factors.size() > indices.size() && !width_) {
      raw.Report(Note("indices-not-exported",
                      "the export has no place for indices above {}, which the model may have "
                      "learned from later in its stream",
                      end - 1));
    }
  }

  // The known indices are gathered from the matrix. Each spare input is the sum of the columns that
  // hash to it.
  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    const auto [matrix, first_index] = inputs.raw.MatrixOf(column);
    const auto known = Mapped(indices, [first = first_index](std::size_t index) {
      return static_cast<std::int32_t>(index - first);
    });
    std::vector<std::vector<std::size_t>> sources(factors.size() - indices.size());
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
    inputs.sparse.push_back(
        ops::Concat({imputed(Gather(matrix, known)),
                     MatMul(imputed(matrix), std::move(spare), ops::Type::kFloat)}) *
        std::vector<double>(factors.begin(), factors.end()));
  }

  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override {
    SparseColumn cells{.width = width_};
    const std::size_t stride = maker.complete ? 1 : 2 + indices.size() / 16;
    for (std::size_t row = 0; row < SelfTestCells::kRows; ++row) {
      for (std::size_t i = row % stride; i < indices.size(); i += stride) {
        cells.indices.push_back(indices[i]);
        cells.values.push_back(0.25F / factors[i]);
      }
      cells.starts.push_back(cells.values.size());
    }
    return cells;
  }

  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override {
    if (index >= indices.size()) return {HashedInputName(column, index - indices.size())};
    return ScaledInput(fmt::format("{}[{}]", column, indices[index]), indices[index] - FirstIndex(),
                       {.gain = factors[index]});
  }

  void Annotate(ColumnInfo& info) const override {
    const std::size_t last = indices.empty() ? 0 : indices.back();
    info.first_index = FirstIndex();
    info.open_ended = !width_;
    info.width = width_.value_or(last + 1 - info.first_index);
  }

  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override {
    tensors[prefix + ".indices"] = VectorTensor(indices);
    tensors[prefix + ".factors"] = VectorTensor(factors);
    nlohmann::json json = nlohmann::json::object();
    if (width_) json["width"] = *width_;
    if (selected_) json["selected"] = true;
    return json;
  }

  [[nodiscard]] EncoderPtr Select(std::span<const std::uint32_t> chosen) const override {
    SparseInputs kept{{chosen.begin(), chosen.end()}};
    std::ranges::sort(kept.indices);
    for (const std::uint32_t index : kept.indices) kept.factors.push_back(SlotOf(index).factor);
    return std::make_shared<SparseEncoder>(std::move(kept), width_, true);
  }

  [[nodiscard]] bool is_matrix() const override { return true; }
  [[nodiscard]] std::vector<std::uint32_t> Indices() const override { return indices; }
  [[nodiscard]] const SparseInputs* sparse() const override { return this; }

 private:
  // The input that an index goes to.
  struct Slot {
    std::uint32_t input = kNoCategory;
    float factor = 0;
  };

  [[nodiscard]] Slot SlotOf(std::uint32_t index) const {
    if (index < low_slots_.size()) return low_slots_[index];
    const auto found = std::ranges::lower_bound(indices, index);
    if (found == indices.end() || *found != index) return {};
    const auto input = static_cast<std::uint32_t>(found - indices.begin());
    return {input, factors[input]};
  }

  // Counts an index that has no input, if that deserves a warning.
  void NoteUnknown(std::uint32_t index, std::size_t row, Strays& unknown) const {
    if (width_ ? index > *width_ : !selected_) unknown.Add(row, std::to_string(index));
  }

  // Maps the entries of `rows` to inputs and scales them. Unexpected indices go to `unknown`.
  [[nodiscard]] SparseColumn Transform(const SparseColumn& column, const Rows& rows,
                                       Strays& unknown) const {
    const std::size_t spare = factors.size() - indices.size();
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
            NoteUnknown(column.indices[i], row, unknown);
            continue;
          }
          input = indices.size() + column.indices[i] % spare;
          factor = factors[input];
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

  std::optional<std::size_t> width_;
  bool selected_;
  std::vector<Slot> low_slots_;  // by index, for the low ones; the others need a binary search
};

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
    return std::make_shared<SparseEncoder>(SparseInputs{indices, factors}, column.width);
  }
  std::vector<float> all_factors(*column.width, *median);
  for (std::size_t i = 0; i < indices.size(); ++i) all_factors.at(indices[i] - 1) = factors[i];
  indices.resize(all_factors.size());
  std::iota(indices.begin(), indices.end(), 1);
  return std::make_shared<SparseEncoder>(SparseInputs{indices, all_factors}, column.width);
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
  return std::make_shared<SparseEncoder>(SparseInputs{indices, factors}, width,
                                         saved.json.value("selected", false));
}

}  // namespace

extern const EncoderType kSparseType = {ColumnKind::kSparse, "sparse",  ReadMode::kInfer,
                                        DetectSparse,        FitSparse, LoadSparse};

}  // namespace lamella
