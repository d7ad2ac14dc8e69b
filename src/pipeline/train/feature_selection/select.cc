#include "pipeline/train/feature_selection/select.h"

#include <algorithm>

#include "base/fail.h"
#include "base/strings.h"
#include "pipeline/explain/relevance.h"
#include "pipeline/train/feature_selection/wrapper.h"

namespace lamella {
namespace {

std::vector<Attribute> Filter(const Fitting& fitting, std::span<const Attribute> attributes) {
  constexpr std::size_t kMostCells = 50'000'000;
  const Preprocessor& encoders = fitting.encoders();
  Job& job = fitting.job();
  const Rows rows = fitting.rows().Sample(
      std::clamp<std::size_t>(kMostCells / encoders.inputs.features.size(), 2000, 100'000));
  EncodingWarnings met_again;
  const std::vector<double> scores = Relevance(
      encoders.Encode(fitting.data().table, rows, {}, job.pool, met_again), attributes, job.pool);
  std::vector<Attribute> ranked = Ranked(attributes, scores);
  const std::int64_t telling =
      std::ranges::count_if(scores, [](double score) { return score > 0; });
  ranked.resize(
      std::clamp<std::size_t>(job.options.select_count.value_or(telling), 1, ranked.size()));
  return ranked;
}

}  // namespace

std::string SelectAttributes(Fitting& fitting, double share_of_time) {
  const Job& job = fitting.job();
  if (!job.options.select) return "";
  if (fitting.encoders().inputs.Shape().pixels) {
    Fail<UsageError>("--select chooses among columns, and the pixels of an image are not those");
  }
  const std::vector<Attribute> all = fitting.encoders().inputs.Attributes();
  std::optional<double> seconds = job.TimeLeft();
  if (seconds) *seconds *= share_of_time;
  const Wrapped chosen = job.options.select == Select::kFilter ? Wrapped{Filter(fitting, all)}
                                                               : Wrap(fitting, all, seconds);
  fitting.Keep(chosen.attributes);
  std::vector<std::string> names(chosen.attributes.size());
  std::ranges::transform(chosen.attributes, names.begin(), &Attribute::Name);
  return fmt::format("selected {} of {}{}: {}", names.size(), Count(all.size(), "column"),
                     chosen.in_time ? "" : " before its share of --time-limit ran out",
                     QuotedList(names));
}

}  // namespace lamella
