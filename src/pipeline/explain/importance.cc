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

// Those that say most about the targets, in the eyes of any member.
std::vector<Attribute> Likeliest(const ModelImpl& model, const Table& table, const Rows& rows,
                                 std::span<const Attribute> attributes, ThreadPool& pool) {
  std::map<std::string, double> best;
  for (const auto& [single, share] : model.Components()) {
    const std::vector<Attribute> own = single.preprocessor.inputs.Attributes();
    EncodingWarnings met_before;
    const std::vector<double> scores =
        Relevance(single.preprocessor.Encode(table, rows, {}, pool, met_before), own, pool);
    for (std::size_t i = 0; i < own.size(); ++i) {
      double& most = best.try_emplace(own[i].Name(), scores[i]).first->second;
      most = std::max(most, scores[i]);
    }
  }
  std::vector<double> scores(attributes.size());
  std::ranges::transform(attributes, scores.begin(),
                         [&](const Attribute& own) { return best[own.Name()]; });
  std::vector<Attribute> ranked = Ranked(attributes, scores);
  ranked.resize(kMostShuffled);
  return ranked;
}

}  // namespace

std::size_t RowsToShuffle(std::size_t attributes) {
  return std::clamp<std::size_t>(150'000 / attributes, 500, 10'000);
}

std::vector<Harm> HarmOfShuffling(const ModelImpl& model, const Table& table, const Rows& rows,
                                  std::span<const Attribute> attributes,
                                  const SelectionMetric& judge, std::size_t shuffles,
                                  ThreadPool& pool) {
  Probe probe(model, table, rows.indices, pool);
  const Predicted plain = probe.Predict();
  const double loss = judge.Loss(plain);
  const std::vector<double> row_losses = judge.RowLosses(plain);
  std::vector<std::vector<std::uint32_t>> orders(shuffles, Rows::AllOf(probe.table()).indices);
  for (std::size_t i = 0; i < shuffles; ++i) {
    Random(0, Purpose::kShuffle, i).Shuffle(std::span(orders[i]));
  }
  std::vector<Harm> harms;
  for (const Attribute& attribute : attributes) {
    double mean = 0;
    std::vector<double> rises;
    AddMultiple(rises, row_losses, -1);
    for (const std::vector<std::uint32_t>& donors : orders) {
      const Predicted shuffled = probe.Predict(probe.Moved(attribute, donors));
      mean += (judge.Loss(shuffled) - loss) / static_cast<double>(shuffles);
      AddMultiple(rises, judge.RowLosses(shuffled), 1 / static_cast<double>(shuffles));
    }
    const double sum = std::accumulate(rises.begin(), rises.end(), 0.0);
    const double squares = std::inner_product(rises.begin(), rises.end(), rises.begin(), 0.0);
    const double error =
        std::sqrt(std::max(squares - sum * sum / static_cast<double>(rises.size()), 0.0));
    // That is in the units of the rows' losses, of which RMSE is the root.
    const double total = std::accumulate(row_losses.begin(), row_losses.end(), sum);
    const double root = judge.metric() == Metric::kRmse ? (loss + mean) / (2 * loss + mean) : 1;
    harms.push_back({mean, total > 0 && error > 0 ? error * root * (loss + mean) / total : 0});
  }
  return harms;
}

std::optional<Importance> ImportanceIn(const ModelImpl& model, const Table& table, Rows rows,
                                       std::optional<std::size_t> target, ThreadPool& pool) {
  constexpr std::size_t kFewestRows = 5;
  if (model.targets()[0].one_class) {
    Fail<UsageError>("importance needs a target, and a one-class model has none");
  }
  const std::vector<TargetValues> values =
      ReadTargets(table, model.targets(), model.habits().style.missing);
  // A class that the model lacks is missed whatever is shuffled.
  std::erase_if(rows.indices, [&](std::size_t row) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!model.targets()[i].classes.empty() && values[i][row] == TargetValues::kUnknownClass) {
        return true;
      }
    }
    return false;
  });
  if (rows.size() < kFewestRows) return std::nullopt;
  std::vector<Attribute> attributes = AttributesOf(model);
  const std::size_t all = attributes.size();
  if (all > kMostShuffled) attributes = Likeliest(model, table, rows, attributes, pool);

  const std::size_t most = RowsToShuffle(attributes.size());
  rows = rows.Sample(most);
  SelectionMetric judge(model.targets(), values, rows, model.info().has_probabilities);
  if (target) judge = judge.Only(*target);
  const std::vector<Harm> harms =
      HarmOfShuffling(model, table, rows, attributes, judge,
                      std::min<std::size_t>(2 * most / rows.size(), 10), pool);
  EncodingWarnings met_before;
  Importance importance{judge.NameOfScore(),
                        judge.ScoreOf(judge.Loss(model.Predict(table, rows, pool, met_before))),
                        rows.size(),
                        {},
                        all - attributes.size()};
  for (std::size_t i = 0; i < harms.size(); ++i) {
    importance.columns.push_back({attributes[i].Name(), harms[i].mean, harms[i].error});
  }
  std::ranges::stable_sort(importance.columns, std::greater(), &Importance::OfColumn::loss);
  return importance;
}

}  // namespace lamella
