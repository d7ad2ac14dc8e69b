#include "python/convert.h"

#include <array>
#include <numeric>

#include "python/bindings.h"

namespace lamella::python {

nb::list PredictionArrays(std::vector<TargetPredictions> targets) {
  nb::list arrays;
  for (TargetPredictions& target : targets) {
    arrays.append(target.labels.empty() ? ToArray(std::move(target.values))
                                        : ToArray(std::move(target.labels)));
  }
  return arrays;
}

nb::list ClassScoreArrays(std::span<const TargetPredictions> targets) {
  nb::list arrays;
  for (const TargetPredictions& target : targets) {
    const std::vector<float>& given = target.scores.empty() ? target.probabilities : target.scores;
    const std::size_t classes = target.labels.empty() ? 0 : given.size() / target.labels.size();
    std::vector<double> scores(given.begin(), given.end());
    // Probabilities that sum to 1 as floats are renormalised to do so as doubles.
    for (std::size_t at = 0; at < target.probabilities.size(); at += classes) {
      const auto row = std::span(scores).subspan(at, classes);
      const double total = std::accumulate(row.begin(), row.end(), 0.0);
      for (double& probability : row) probability /= total;
    }
    arrays.append(ToArray(std::move(scores), std::array{target.labels.size(), classes}));
  }
  return arrays;
}

nb::list DistributionsOf(std::vector<TargetPredictions> targets) {
  nb::list all;
  for (TargetPredictions& target : targets) all.append(std::move(target.distributions));
  return all;
}

nb::list Pieces(const Message& message) {
  nb::list pieces;
  const std::string_view text = message.text();
  const auto add = [&](std::string_view piece) {  // a path in the text need not be UTF-8
    pieces.append(
        nb::steal(PyUnicode_DecodeUTF8(piece.data(), std::ssize(piece), "backslashreplace")));
  };
  std::size_t done = 0;
  for (const auto& [offset, option] : message.mentions()) {
    add(text.substr(done, offset - done));
    add(option);
    done = offset + std::string_view("--").size() + option.size();
  }
  add(text.substr(done));
  return pieces;
}

nb::tuple ToPython(const Diagnostic& diagnostic) {
  return nb::make_tuple(Name(diagnostic.severity), diagnostic.code, Pieces(diagnostic.message));
}

nb::list ToPython(const Diagnostics& diagnostics) {
  nb::list all;
  for (const Diagnostic& diagnostic : diagnostics) all.append(ToPython(diagnostic));
  return all;
}

}  // namespace lamella::python
