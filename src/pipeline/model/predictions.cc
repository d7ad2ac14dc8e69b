#include "pipeline/model/predictions.h"

#include "base/append.h"
#include "learner/metrics.h"

namespace lamella {

void AppendRows(Predicted& all, std::span<const TargetPredictions> more) {
  all.resize(more.size());
  for (std::size_t i = 0; i < more.size(); ++i) {
    Append(all[i].values, more[i].values);
    Append(all[i].labels, more[i].labels);
    Append(all[i].probabilities, more[i].probabilities);
    Append(all[i].scores, more[i].scores);
  }
}

void AddShare(Predicted& sums, std::span<const TargetPredictions> terms, double share) {
  sums.resize(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    AddMultiple(sums[i].values, terms[i].values, share);
    AddMultiple(sums[i].probabilities, terms[i].probabilities, share);
    AddMultiple(sums[i].scores, terms[i].scores, share);
  }
}

void ChooseLabels(std::span<const TargetInfo> targets, Predicted& predicted) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::size_t classes = targets[i].classes.size();
    const std::span ratings(RatingsOf(predicted[i]));
    predicted[i].labels.clear();
    for (std::size_t at = 0; at < ratings.size(); at += classes) {
      predicted[i].labels.push_back(
          ChosenClass(ratings.subspan(at, classes), targets[i].threshold));
    }
  }
}

}  // namespace lamella
