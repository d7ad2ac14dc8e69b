#include "report/html/drift.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "features/temporal/calendar.h"
#include "report/wording.h"

namespace lamella::report {
namespace {

constexpr double kWorthTelling = 0.05;

// Returns twice the distance that two samples of these sizes are expected to have by chance.
double NoiseOf(const ColumnDistribution& distribution, std::size_t then, std::size_t now) {
  const double variance = 1 / static_cast<double>(then) + 1 / static_cast<double>(now);
  double noise = 0;
  for (const double share : distribution.shares) {
    noise += 0.8 * std::sqrt(share * (1 - share) * variance);
  }
  return noise;
}

std::string Moved(std::string_view what, const ColumnDistribution& then,
                  const ColumnDistribution& now, std::size_t part) {
  return fmt::format("{} went from {:.0f}% to {:.0f}%", what, 100 * then.shares.at(part),
                     100 * now.shares.at(part));
}

std::string OfCategories(std::span<const std::string> categories, const ColumnDistribution& then,
                         const ColumnDistribution& now) {
  const auto change = [&](std::size_t part) {
    return std::abs(now.shares.at(part) - then.shares.at(part));
  };
  std::size_t most = ColumnDistribution::kOthers;
  for (std::size_t part = 0; part < std::min(categories.size(), ColumnDistribution::kParts);
       ++part) {
    if (change(part) > change(most)) most = part;
  }
  if (most != ColumnDistribution::kOthers) return Moved(Quoted(categories[most]), then, now, most);
  return Moved(categories.size() > ColumnDistribution::kParts ? "rare or unseen categories"
                                                              : "unseen categories",
               then, now, most);
}

// `own` has the deciles of the new rows. `now` has their fractions between training's deciles.
std::string OfNumbers(const FeatureColumn& input, const ColumnDistribution& now,
                      const ColumnDistribution& own) {
  const ColumnDistribution& then = *input.distribution;
  if (2 * std::abs(now.shares[ColumnDistribution::kMissing] -
                   then.shares[ColumnDistribution::kMissing]) >
      now.DistanceTo(then)) {
    return Moved("missing values", then, now, ColumnDistribution::kMissing);
  }
  const bool in_tails = own.deciles[1] == then.deciles[1] && own.deciles[9] == then.deciles[9];
  const DateForm* date = input.encoder->date_form();
  const auto range = [&](const ColumnDistribution& distribution) {
    const double low = distribution.deciles.at(in_tails ? 0 : 1);
    const double high = distribution.deciles.at(in_tails ? 10 : 9);
    const auto spelled = [&](double value) {
      return date != nullptr ? FormatTimestamp(value, date->has_dates)
                             : NumberTo(value, (high - low) / 30);
    };
    return low == high ? spelled(low) : spelled(low) + " to " + spelled(high);
  };
  return fmt::format("{} values were {}, and are now {}", in_tails ? "its" : "most", range(then),
                     range(own));
}

}  // namespace

Drifts DriftsIn(const ModelImpl& model, const Table& table, const Rows& rows, ThreadPool& pool) {
  const Preprocessor& first = model.Components()[0].model.preprocessor;
  const std::size_t sampled =
      SampleForStatistics(Rows::First(std::clamp<std::size_t>(first.info.training_rows, 1, 10'000)),
                          first.inputs.features.size())
          .size();
  const std::span<const std::string> missing = model.habits().style.missing;
  Drifts drifts;
  for (const FeatureColumn* input : model.FeatureColumns()) {
    if (!input->distribution || drifts.contains(input->column)) continue;
    pool.StopIfCancelled();
    const ColumnDistribution now = *input->DistributionOf(table, rows, missing);
    Drift& drift = drifts[input->column] = {now.DistanceTo(*input->distribution)};
    if (drift.distance <= kWorthTelling + NoiseOf(*input->distribution, sampled, rows.size())) {
      continue;
    }
    const auto categories = input->encoder->categories();
    drift.how =
        !categories.empty()
            ? OfCategories(categories, *input->distribution, now)
            : OfNumbers(*input, now,
                        ColumnDistribution::OfNumbers(*input->NumbersIn(table, missing), rows));
  }
  return drifts;
}

std::vector<std::string> Drifted(const Drifts& drifts) {
  std::vector<std::string> columns;
  for (const auto& [column, drift] : drifts) {
    if (!drift.how.empty()) columns.push_back(column);
  }
  std::ranges::stable_sort(columns, std::greater(),
                           [&](const std::string& column) { return drifts.at(column).distance; });
  return columns;
}

}  // namespace lamella::report
