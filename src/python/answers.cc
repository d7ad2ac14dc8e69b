#include "python/answers.h"

#include <array>
#include <numeric>
#include <utility>

#include "python/arrays.h"

namespace lamella::python {

nb::list AnswersOf(std::vector<TargetPredictions> targets) {
  nb::list arrays;
  for (TargetPredictions& target : targets) {
    arrays.append(target.labels.empty() ? ToArray(std::move(target.values))
                                        : ToArray(std::move(target.labels)));
  }
  return arrays;
}

nb::list RatingsOf(std::span<const TargetPredictions> targets, std::span<const TargetInfo> infos) {
  nb::list arrays;
  for (std::size_t i = 0; const TargetPredictions& target : targets) {
    const std::size_t classes = infos[i++].classes.size();
    const std::vector<float>& given = target.scores.empty() ? target.probabilities : target.scores;
    std::vector<double> ratings(given.begin(), given.end());
    // Those that sum to 1 as floats must do so as doubles.
    for (std::size_t at = 0; at < target.probabilities.size(); at += classes) {
      const auto row = std::span(ratings).subspan(at, classes);
      const double total = std::accumulate(row.begin(), row.end(), 0.0);
      for (double& probability : row) probability /= total;
    }
    arrays.append(ToArray(std::move(ratings), std::array{target.labels.size(), classes}));
  }
  return arrays;
}

}  // namespace lamella::python
