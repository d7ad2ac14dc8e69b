#include "features/input_encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string_view>
#include <utility>

#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/encoders/input_writer.h"

namespace lamella {
namespace {

constexpr const char* kSharedTextName = "any text";

// The parts of a row's input vector (see InputShape), and the order in which they lie.
enum class Part { kNumbers, kMissingIndicators, kOneHot, kSparse };
constexpr std::array kParts = {Part::kNumbers, Part::kMissingIndicators, Part::kOneHot,
                               Part::kSparse};

// A column whose cell in each of `rows` is the cells of the named columns, joined by spaces.
TextColumn JoinColumns(const Table& table, std::span<const std::string> names, const Rows& rows) {
  std::vector<std::shared_ptr<const TextColumn>> columns;
  for (const std::string& name : names) columns.push_back(AsText(table, *table.Find(name)));
  std::vector<bool> wanted(table.rows());
  for (const std::size_t row : rows) wanted[row] = true;
  return TextColumn::Of(table.rows(), [&](std::size_t row) {
    std::string cells;
    for (std::size_t i = 0; wanted[row] && i < columns.size(); ++i) {
      (cells += (*columns[i])[row]) += ' ';
    }
    return cells;
  });
}

// Which of an encoder's own inputs lie in a part, as ColumnEncoder::DescribeInput counts them.
IndexRange InputsIn(Part part, const ColumnEncoder& encoder) {
  InputShape own;
  encoder.AddTo(own);
  const std::size_t end = own.Width() - own.missing_indicators.size();
  if (part == Part::kNumbers) return {0, own.numbers};
  if (part == Part::kMissingIndicators) return {0, own.missing_indicators.size()};
  return part == Part::kOneHot ? IndexRange{own.numbers, end - own.sparse}
                               : IndexRange{end - own.sparse, end};
}

InputInfo DescribeInput(const FeatureColumn& feature, Part part, std::size_t index) {
  InputInfo info = part == Part::kMissingIndicators
                       ? InputInfo{feature.column + " is missing"}
                       : feature.encoder->DescribeInput(feature.column, index);
  info.column = feature.column;
  return info;
}

}  // namespace

void InputEncoder::FitSharedText(const Table& table, const Rows& rows,
                                 const EncoderOptions& options) {
  const std::vector<std::string> columns = TextColumns();
  if (columns.size() < 2) return;
  shared_text = TextEncoder::Fit(JoinColumns(table, columns, rows), rows, options);
}

Inputs InputEncoder::Encode(const Table& table, const Rows& rows,
                            std::span<const std::string> missing, ThreadPool& pool,
                            EncodingWarnings& warnings) const {
  InputWriter writer({table, rows, missing, pool, warnings, TextNorm()}, Shape());
  for (const FeatureColumn& feature : features) {
    pool.StopIfCancelled();
    writer.StartColumn(RequireColumn(table, feature.column, "which the model needs"),
                       feature.range);
    feature.encoder->Encode(writer);
  }
  if (shared_text) {
    writer.AddSparse(shared_text->Vectorize(JoinColumns(table, TextColumns(), rows), rows, 1, pool),
                     shared_text->factors.size());
  }
  return std::move(writer).Finish();
}

const FeatureColumn* InputEncoder::Exposure() const {
  const auto found =
      std::ranges::find_if(features, &ColumnEncoder::is_exposure, &FeatureColumn::encoder);
  return found != features.end() ? &*found : nullptr;
}

std::vector<std::string> InputEncoder::TextColumns() const {
  std::vector<std::string> columns;
  for (const FeatureColumn& feature : features) {
    if (TextEncoderOf(feature) != nullptr) columns.push_back(feature.column);
  }
  return columns;
}

double InputEncoder::TextNorm() const {
  return shared_text ? 0.5 / std::sqrt(TextColumns().size()) : 1;
}

InputShape InputEncoder::Shape() const {
  InputShape shape;
  for (const FeatureColumn& feature : features) feature.encoder->AddTo(shape);
  if (shared_text) shared_text->AddTo(shape);
  return shape;
}

std::vector<InputColumn> InputEncoder::Columns() const {
  std::vector<InputColumn> columns;
  columns.reserve(features.size());
  InputShape shape;
  for (const FeatureColumn& feature : features) {
    const std::size_t number = shape.numbers;
    const std::size_t category = shape.category_counts.size();
    const std::size_t entry = shape.sparse;
    feature.encoder->AddTo(shape);
    columns.push_back({feature.column,
                       {number, shape.numbers},
                       {category, shape.category_counts.size()},
                       {entry, shape.sparse},
                       feature.encoder->map()});
  }
  return columns;
}

InputShape InputEncoder::ShapeWithColumns() const {
  InputShape shape = Shape();
  std::vector<InputColumn> columns = Columns();
  if (const FeatureColumn* exposure = Exposure()) {
    columns.erase(columns.begin() + (exposure - features.data()));
  }
  shape.columns = std::make_shared<const std::vector<InputColumn>>(std::move(columns));
  return shape;
}

std::size_t InputEncoder::Pixels() const {
  InputShape decoded;
  for (const FeatureColumn& feature : features) {
    if (const EncoderPtr contents = feature.encoder->ForDecodedFiles()) contents->AddTo(decoded);
  }
  return decoded.numbers;
}

std::string InputEncoder::NameOf(std::size_t input) const {
  for (const Part part : kParts) {
    for (const FeatureColumn& feature : features) {
      const IndexRange own = InputsIn(part, *feature.encoder);
      if (input < own.size()) return DescribeInput(feature, part, own.begin + input).name;
      input -= own.size();
    }
  }
  return shared_text && input < shared_text->factors.size()
             ? shared_text->DescribeInput(kSharedTextName, input).name
             : "?";
}

std::vector<InputInfo> InputEncoder::Describe() const {
  std::vector<InputInfo> inputs;
  for (const Part part : kParts) {
    for (const FeatureColumn& feature : features) {
      const IndexRange own = InputsIn(part, *feature.encoder);
      for (std::size_t i = own.begin; i < own.end; ++i) {
        inputs.push_back(DescribeInput(feature, part, i));
      }
    }
  }
  for (std::size_t i = 0; shared_text && i < shared_text->factors.size(); ++i) {
    inputs.push_back(shared_text->DescribeInput(kSharedTextName, i));
  }
  return inputs;
}

void InputEncoder::Annotate(std::span<ColumnInfo> columns) const {
  auto feature = features.begin();
  for (ColumnInfo& column : columns) {
    column = {column.name, column.kind, column.gaps, column.detail};
    if (IsInput(column.kind)) feature++->encoder->Annotate(column);
  }
}

std::vector<Attribute> InputEncoder::Attributes(bool by_index) const {
  std::vector<Attribute> attributes;
  for (std::size_t i = 0; const InputColumn& column : Columns()) {
    const ColumnEncoder& encoder = *features[i++].encoder;
    if (!encoder.is_matrix()) {
      attributes.push_back(
          {column.name, std::nullopt, column.numbers, column.categories, column.sparse});
    }
    if (!by_index) continue;
    for (std::size_t k = 0; const std::uint32_t index : encoder.Indices()) {
      const auto at = [&](IndexRange all) {
        return all.size() == 0 ? IndexRange{0, 0} : IndexRange{all.begin + k, all.begin + k + 1};
      };
      attributes.push_back({column.name, index, at(column.numbers), {0, 0}, at(column.sparse)});
      ++k;
    }
  }
  return attributes;
}

InputEncoder InputEncoder::Only(std::span<const Attribute> attributes) const {
  std::map<std::string_view, std::vector<std::uint32_t>> indices;
  for (const Attribute& attribute : attributes) {
    indices[attribute.column].push_back(attribute.index.value_or(0));
  }
  InputEncoder narrow;
  for (const FeatureColumn& feature : features) {
    if (feature.encoder->is_exposure()) {
      narrow.features.push_back(feature);
      continue;
    }
    const auto own = indices.find(feature.column);
    if (own == indices.end()) continue;
    const EncoderPtr selected = feature.encoder->Select(own->second);
    narrow.features.push_back(selected ? FeatureColumn{feature.column, selected} : feature);
  }
  return narrow;
}

}  // namespace lamella
