#include "report/html/analysis.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "pipeline/explain/importance.h"
#include "pipeline/explain/probe.h"

namespace lamella::report {
namespace {

constexpr std::size_t kWorstRows = 12;

// Returns 0 for a right prediction, and otherwise a number that grows with the error of a
// regression, or with the confidence of a classifier.
double SizeOfError(const TargetPredictions& predicted, std::size_t classes, std::size_t row,
                   double actual) {
  if (classes == 0) return std::abs(predicted.values[row] - actual);
  if (predicted.labels[row] == actual) return 0;
  if (actual < 0) return 1e-30;  // a class that the model does not know ranks last
  return std::exp(std::asinh(ClassScoresIn(predicted)[row * classes + predicted.labels[row]]));
}

// The members of an ensemble may have been trained on the same rows, or each on its own.
std::optional<Seen> SeenBy(const Analysis& analysis) {
  Seen seen{};
  double rows = 0;
  for (const auto& [single, share] : analysis.model.Components()) {
    rows += static_cast<double>(single.info().training_rows);
  }
  const double factor =
      static_cast<double>(analysis.model.info().training_rows) / std::max(rows, 1.0);
  for (const auto& [single, share] : analysis.model.Components()) {
    const auto own = single.preprocessor.seen.OverlapWith(
        HashRows(single.preprocessor.EncodeInputs(analysis.sample, analysis.rows, analysis.pool,
                                                  EncodingWarnings::Discard()),
                 analysis.pool));
    if (!own) return std::nullopt;
    seen.overlap.share += own->clear ? factor * own->share : 0;
    seen.overlap.unnoticed += factor * own->unnoticed;
    seen.overlap.clear |= own->clear;
    seen.duplicate_fraction =
        std::max(seen.duplicate_fraction, single.preprocessor.seen.duplicate_fraction);
  }
  return seen;
}

}  // namespace

Analysis::Analysis(const Model& of, const ReportOptions& given, ThreadPool& threads)
    : whole(of),
      model(of.impl()),
      options(given),
      pool(threads),
      kernel_matrix(model.Components()[0].model.preprocessor.kernel_matrix),
      scorer(model,
             [this](const Table& table, const Rows& some, std::span<const TargetPredictions> all) {
               Observe(table, some, all[target]);
             }),
      sampled_(model) {
  const std::vector<std::string>& surface = options.surface;
  RefuseIf(!surface.empty() && (surface.size() != 2 || surface[0] == surface[1]),
           "--surface takes two columns");
  if (options.target.empty()) return;
  const std::vector<std::string> names = Mapped(model.targets(), &TargetEncoder::column);
  const std::optional<std::size_t> found = FindName(DictionaryOf(names), options.target);
  if (!found) {
    Fail<UsageError>("the model does not predict {}, but {}", Quoted(options.target),
                     QuotedList(names));
  }
  target = *found;
}

void Analysis::Observe(const Table& table, const Rows& some, const TargetPredictions& own) {
  sampled_.Add(table, some);
  const TargetValues values = encoder().Read(table, missing());
  for (std::size_t i = 0; const std::size_t row : some) {
    const double size = SizeOfError(own, info().classes.size(), i++, values[row]);
    ++observed_;
    if (size <= (worst_rows.size() < kWorstRows ? 0 : worst_rows.back().size)) continue;
    const auto place = std::ranges::upper_bound(worst_rows, size, std::greater(), &WorstRow::size);
    RowCodec::Append(table, row, worst_rows.insert(place, {size, "", observed_ - 1})->record);
    worst_rows.resize(std::min(worst_rows.size(), kWorstRows));
  }
}

void Analysis::Finish(const Source& source) {
  evaluation = scorer.Finish(source);
  class_weights.resize(info().classes.size());
  for (std::size_t row = 0; !class_weights.empty() && row < actual().values.size(); ++row) {
    const double label = actual().values[row];
    if (label >= 0) class_weights[static_cast<std::size_t>(label)] += actual().weights[row];
  }
  std::tie(sample, rows) = sampled_.Take(options.weight);
  std::vector<std::string_view> records;
  for (const WorstRow& row : worst_rows) RowCodec::Split(row.record, records);
  worst = RowCodec(sample).ToTable(records);

  seen = SeenBy(*this);
  drifts = DriftsIn(model, sample, model.schema().InputRowsFor(sample, rows), pool);
  attributes = AttributesOf(model);
  if (info().one_class || kernel_matrix) return;
  evaluation.importance = PermutationImportance(model, sample, rows, target, pool);
  if (!evaluation.importance) return;
  std::map<std::string, Attribute> by_name;
  for (const Attribute& attribute : attributes) by_name.emplace(attribute.Name(), attribute);
  attributes.clear();
  for (const Importance::OfColumn& column : evaluation.importance->columns) {
    attributes.push_back(by_name.at(column.name));
  }
}

std::size_t Analysis::StyleOf(std::size_t own) const {
  if (info().classes.size() <= 2) return 0;
  const std::vector<std::size_t> styled = ClassesToShow(kMostStyles);
  return std::ranges::find(styled, own) - styled.begin();
}

std::vector<std::size_t> Analysis::ClassesToShow(std::size_t most) const {
  const std::vector<double>& weights = class_weights;
  if (weights.size() == 2) return {weights[1] <= weights[0] ? 1U : 0U};
  std::vector<std::size_t> classes(weights.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::erase_if(classes, [&](std::size_t k) { return weights[k] == 0; });
  std::ranges::stable_sort(classes, std::greater(), [&](std::size_t k) { return weights[k]; });
  classes.resize(std::min(classes.size(), most));
  std::ranges::sort(classes);
  return classes;
}

std::vector<double> Analysis::NumbersOf(const Attribute& attribute) const {
  if (attribute.index) return ValuesAt(*sample.Find(attribute.column), *attribute.index);
  const auto numbers = FeatureFor(model, attribute.column).NumbersIn(sample, missing());
  std::vector<double> values(numbers ? sample.rows() : 0);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = numbers->values[row];
  return values;
}

std::vector<double> SortedFinite(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  return values;
}

}  // namespace lamella::report
