#include "pnn/widths.h"

#include <algorithm>
#include <cmath>

#include "base/append.h"
#include "svm/inputs.h"

namespace lamella::pnn {
namespace {

// A sparse column with more inputs than this, such as a text, has one width for them all.
constexpr std::size_t kMostSparseWidths = 256;

}  // namespace

WidthLayout::WidthLayout(const InputShape& shape) {
  const std::vector<InputColumn>& columns = *shape.columns;
  for (const InputColumn& column : columns) {
    if (column.map.positions() > 1) {
      AddShared(Kind::kBlock, column.numbers.size(), column.name);
    } else {
      AddEach(Kind::kNumber, column.numbers.size());
    }
  }
  AddEach(Kind::kIndicator, shape.missing_indicators.size());
  for (const InputColumn& column : columns) {
    for (std::size_t i = column.categories.begin; i < column.categories.end; ++i) {
      AddShared(Kind::kCategory, shape.category_counts[i], column.name);
    }
  }
  for (const InputColumn& column : columns) {
    if (column.sparse.size() > kMostSparseWidths) {
      AddShared(Kind::kBlock, column.sparse.size(), column.name);
    } else {
      AddEach(Kind::kNumber, column.sparse.size());
    }
  }
  AddShared(Kind::kBlock, shape.Width() - group_of_.size(), "any text");
}

void WidthLayout::AddShared(Kind kind, std::size_t inputs, const std::string& column) {
  if (inputs == 0) return;
  groups_.push_back({kind, group_of_.size(), column});
  group_of_.insert(group_of_.end(), inputs, static_cast<std::uint32_t>(groups_.size() - 1));
}

void WidthLayout::AddEach(Kind kind, std::size_t inputs) {
  for (std::size_t i = 0; i < inputs; ++i) AddShared(kind, 1, "");
}

std::string WidthLayout::Name(std::size_t group, const InputNamer& name_of) const {
  const auto& [kind, first, column] = groups_[group];
  if (kind == Kind::kBlock) return column;
  // A category's first input has a name such as "colour=red" or "sent weekday=Monday".
  const std::string name = name_of(first);
  return kind == Kind::kCategory ? name.substr(0, name.find('=', column.size())) : name;
}

std::vector<double> WidthLayout::StartingLogWidths(const Examples& examples) const {
  const std::vector<svm::InputScale> scales = svm::ScalesOfInputs(examples);
  std::vector<double> variances(size());
  for (std::size_t input = 0; input < scales.size(); ++input) {
    variances[group_of_[input]] += scales[input].variance;
  }
  // The exponents of a row differ by about the root of the number of widths. With many, a narrow
  // kernel would see only the nearest centre, and would have no gradient.
  constexpr double kFewWidths = 16;
  const double widening = std::log(std::max(static_cast<double>(size()) / kFewWidths, 1.0)) / 4;
  std::vector<double> log_widths(size(), widening);
  for (std::size_t i = 0; i < size(); ++i) {
    const bool is_binary =
        groups_[i].kind == Kind::kIndicator || groups_[i].kind == Kind::kCategory;
    if (!is_binary && variances[i] > 0) log_widths[i] += std::log(variances[i]) / 2;
  }
  return log_widths;
}

std::vector<double> WidthLayout::Sigmas(std::span<const double> log_widths) const {
  const auto sigma = [](double log) { return std::clamp(std::exp(log), kNarrowest, kWidest); };
  return Gathered(Mapped(log_widths, sigma), group_of_);
}

}  // namespace lamella::pnn
