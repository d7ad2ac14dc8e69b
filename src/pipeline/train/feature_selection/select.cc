#include "pipeline/train/feature_selection/select.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/strings.h"
#include "pipeline/explain/relevance.h"
#include "pipeline/train/feature_selection/wrapper.h"

namespace lamella {
namespace {

// Keeps the `count` most informative attributes, or else all that tell more than chance would.
std::vector<Attribute> FilterByInformation(const Preprocessor& encoders, const Table& table,
                                           const Rows& rows, std::span<const Attribute> attributes,
                                           std::optional<std::int64_t> count, ThreadPool& pool) {
  constexpr std::size_t kMostCells = 50'000'000;
  const Rows sample = rows.Sample(
      std::clamp<std::size_t>(kMostCells / encoders.inputs.features.size(), 2000, 100'000));
  const std::vector<double> scores = Relevance(
      encoders.Encode(table, sample, {}, pool, EncodingWarnings::Discard()), attributes, pool);
  std::vector<Attribute> ranked = Ranked(attributes, scores);
  const std::int64_t significant =
      std::ranges::count_if(scores, [](double score) { return score > 0; });
  ranked.resize(std::clamp<std::size_t>(count.value_or(significant), 1, ranked.size()));
  return ranked;
}

}  // namespace

void SelectFeatures(const TrainPlan& plan, RunContext& context, const Dataset& data,
                    const Rows& rows, double time_share, Preprocessing& preprocessing) {
  const TrainOptions& options = plan.options();
  Preprocessor& encoders = preprocessing.encoders;
  RefuseIf(encoders.inputs.Shape().pixels,
           "--select chooses among columns, and the pixels of an image are not those");
  const std::vector<Attribute> all = encoders.inputs.Attributes();
  std::optional<double> seconds = context.TimeLeft();
  if (seconds) *seconds *= time_share;
  const auto [chosen, in_time] =
      options.select == Select::kFilter
          ? SelectedAttributes{FilterByInformation(encoders, data.table, rows, all,
                                                   options.select_count, context.pool)}
          : SelectByWrapper(plan, context, data, rows, preprocessing, seconds);

  encoders.inputs = KeepAttributes(plan, encoders.inputs, chosen, data.table, rows, context.pool);
  std::set<std::string_view> kept;
  for (const Attribute& attribute : chosen) kept.insert(attribute.column);
  for (ColumnInfo& column : encoders.info.columns) {
    if (!IsInput(column.kind) || kept.contains(column.name)) continue;
    column.kind = ColumnKind::kUnselected;
    column.detail.clear();
  }
  std::vector<std::string> names(chosen.size());
  std::ranges::transform(chosen, names.begin(), &Attribute::Name);
  preprocessing.diagnostics.push_back(Note(
      "selected-features", "selected {} of {}{}: {}", names.size(), Count(all.size(), "column"),
      in_time ? "" : " before its share of --time-limit ran out", QuotedList(names)));
}

}  // namespace lamella
