#include "pipeline/explain/importance.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/append.h"
#include "base/fail.h"
#include "base/random.h"
#include "pipeline/explain/probe.h"
#include "pipeline/explain/relevance.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

// Returns the attributes with the most mutual information with the targets, as encoded by any
// component of the model.
std::vector<Attribute> MostInformative(const ModelImpl& model, const Table& table, const Rows& rows,
                                       std::span<const Attribute> attributes, ThreadPool& pool) {
  std::map<std::string, double> best;
  for (const auto& [single, share] : model.Components()) {
    const std::vector<Attribute> own = single.preprocessor.inputs.Attributes();
    const std::vector<double> scores =
        Relevance(single.preprocessor.Encode(table, rows, {}, pool), own, pool);
    for (std::size_t i = 0; i < own.size(); ++i) {
      double& most = best.try_emplace(own[i].Name(), scores[i]).first->second;
      most = std::max(most, scores[i]);
    }
  }
  const auto scores = Mapped(attributes, [&](const Attribute& own) { return best[own.Name()]; });
  std::vector<Attribute> ranked = Ranked(attributes, scores);
  ranked.resize(kMostShuffled);
  return ranked;
}

}  // namespace

std::size_t RowsToShuffle(std::size_t attributes) {
  return std::clamp<std::size_t>(150'000 / attributes, 500, 10'000);
}

std::vector<PermutationLoss> PermutationLosses(const ModelImpl& model, const Table& table,
                                               const Rows& rows,
                                               std::span<const Attribute> attributes,
                                               const SelectionMetric& metric, std::size_t shuffles,
                                               ThreadPool& pool) {
  Probe probe(model, table, rows.indices, pool);
  const Predicted plain = probe.Predict();
  const double loss = metric.Loss(plain);
  const std::vector<double> row_losses = metric.RowLosses(plain);
  std::vector<std::vector<std::uint32_t>> orders(shuffles, Rows::AllOf(probe.table()).indices);
  for (std::size_t i = 0; i < shuffles; ++i) {
    Random(0, Purpose::kShuffle, i).Shuffle(std::span(orders[i]));
  }
  std::vector<PermutationLoss> losses;
  for (const Attribute& attribute : attributes) {
    double mean = 0;
    std::vector<double> rises;
    AddMultiple(rises, row_losses, -1);
    for (const std::vector<std::uint32_t>& donors : orders) {
      const Predicted shuffled = probe.Predict(probe.Moved(attribute, donors));
      mean += (metric.Loss(shuffled) - loss) / static_cast<double>(shuffles);
      AddMultiple(rises, metric.RowLosses(shuffled), 1 / static_cast<double>(shuffles));
    }
    const double sum = std::accumulate(rises.begin(), rises.end(), 0.0);
    const double squares = std::inner_product(rises.begin(), rises.end(), rises.begin(), 0.0);
    const double error =
        std::sqrt(std::max(squares - sum * sum / static_cast<double>(rises.size()), 0.0));
    // That error is in the units of the rows' losses. RMSE is their root, so it needs converting.
    const double total = std::accumulate(row_losses.begin(), row_losses.end(), sum);
    const double root = metric.metric() == Metric::kRmse ? (loss + mean) / (2 * loss + mean) : 1;
    losses.push_back({mean, total > 0 && error > 0 ? error * root * (loss + mean) / total : 0});
  }
  return losses;
}

std::optional<Importance> PermutationImportance(const ModelImpl& model, const Table& table,
                                                Rows rows, std::optional<std::size_t> target,
                                                ThreadPool& pool) {
  constexpr std::size_t kFewestRows = 5;
  RefuseIf(model.targets()[0].one_class,
           "importance needs a target, and a one-class model has none");
  const std::vector<TargetValues> values = model.schema().TargetsIn(table);
  // A row of a class that the model lacks is misclassified whatever is shuffled.
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!model.targets()[i].Output().is_classification()) continue;
    std::erase_if(rows.indices,
                  [&](std::size_t row) { return values[i][row] == TargetValues::kUnknownClass; });
  }
  if (rows.size() < kFewestRows) return std::nullopt;
  std::vector<Attribute> attributes = AttributesOf(model);
  const std::size_t all = attributes.size();
  if (all > kMostShuffled) attributes = MostInformative(model, table, rows, attributes, pool);

  const std::size_t most = RowsToShuffle(attributes.size());
  rows = rows.Sample(most);
  SelectionMetric metric(model.targets(), values, rows, model.info().has_probabilities);
  if (target) metric = metric.Only(*target);
  const std::vector<PermutationLoss> losses =
      PermutationLosses(model, table, rows, attributes, metric,
                        std::min<std::size_t>(2 * most / rows.size(), 10), pool);
  const double score = metric.ScoreOf(metric.Loss(model.PredictQuietly(table, rows, pool)));
  Importance importance{metric.NameOfScore(), score, rows.size(), {}, all - attributes.size()};
  for (std::size_t i = 0; i < losses.size(); ++i) {
    importance.columns.push_back({attributes[i].Name(), losses[i].mean, losses[i].error});
  }
  std::ranges::stable_sort(importance.columns, std::greater(), &Importance::OfColumn::loss);
  return importance;
}

}  // namespace lamella
