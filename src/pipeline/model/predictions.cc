#include "pipeline/model/predictions.h"

#include "base/append.h"
#include "learner/distributions/parameters.h"
#include "learner/metrics.h"

namespace lamella {

void AppendRows(Predicted& all, std::span<const TargetPredictions> more) {
  all.resize(more.size());
  for (std::size_t i = 0; i < more.size(); ++i) {
    Append(all[i].values, more[i].values);
    Append(all[i].labels, more[i].labels);
    Append(all[i].probabilities, more[i].probabilities);
    Append(all[i].scores, more[i].scores);
    Append(all[i].distributions.batches, more[i].distributions.batches);
  }
}

void AddWeighted(Predicted& means, std::span<const TargetPredictions> terms, double share) {
  means.resize(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    AddMultiple(means[i].values, terms[i].values, share);
    AddMultiple(means[i].probabilities, terms[i].probabilities, share);
    AddMultiple(means[i].scores, terms[i].scores, share);
    AddWeighted(means[i].distributions, terms[i].distributions, share);
  }
}

void ChooseLabels(std::span<const TargetInfo> targets, Predicted& predicted) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::size_t classes = targets[i].classes.size();
    const std::span class_scores(ClassScoresIn(predicted[i]));
    predicted[i].labels.clear();
    for (std::size_t at = 0; at < class_scores.size(); at += classes) {
      predicted[i].labels.push_back(
          ChosenClass(class_scores.subspan(at, classes), targets[i].threshold, targets[i].costs));
    }
  }
}

ops::Value LowerChooseLabel(const TargetInfo& target, ops::Value class_scores) {
  const std::optional<Threshold>& threshold = target.threshold;
  if (!threshold && target.costs.empty()) return ArgMax(class_scores);
  if (!threshold) {
    return ArgMax(0.0 - MatMul(Cast(class_scores, ops::Type::kDouble), target.costs,
                               target.classes.size(), ops::Type::kDouble));
  }
  const ops::Value below =
      Less(Cast(class_scores[threshold->of_class], ops::Type::kDouble), threshold->probability);
  return threshold->of_class == 0 ? below : 1.0 - below;
}

std::string OutputName(const ModelInfo& model, std::string_view word, std::size_t target) {
  return std::string(word) + (model.targets.size() > 1 ? "_" + model.targets[target].name : "");
}

}  // namespace lamella
