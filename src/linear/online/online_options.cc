#include "linear/online/online_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/append.h"
#include "base/bind.h"

namespace lamella::linear {
namespace {

Option BindWeights(std::vector<double>& weights) {
  const auto set = [&weights](std::string_view text) {
    weights.clear();
    if (text == "auto") return;
    for (const std::string& item : SplitList(text)) {
      weights.push_back(ParseReal("initial-weights", item, Between(-1e30, 1e30)));
    }
  };
  return {"initial-weights",
          "X,...",
          "The starting weights: one value for all, or one for each in the order of --trace. The "
          "bias may be left out, and is then 0. Auto is 1 for winnow, and otherwise 0.",
          set,
          [&weights] { return weights.empty() ? "auto" : fmt::to_string(fmt::join(weights, ",")); },
          {ValueKind::kRealList}};
}

}  // namespace

std::vector<Option> OnlineOptions::Declare() {
  std::vector<Option> options = {
      BindNumber("epochs", epochs, Between(1, 1e9),
                 "Maximum passes over the training rows. Auto is many for a small table, and 1 for "
                 "a long stream."),
      BindFlag("keep-order", keep_order, "Do not shuffle the rows between epochs."),
      BindWeights(initial_weights)};
  if (kind == RuleKind::kWinnow) {
    Append(options,
           {BindNumber(
                "factor", factor, {.low = 1, .high = 1e6, .excludes_low = true},
                "The factor by which a promotion multiplies a weight, and a demotion divides it."),
            BindNumber("threshold", threshold, {.high = 1e20, .excludes_low = true},
                       "The weighted sum at which Winnow predicts the positive class. Auto is the "
                       "number of features."),
            BindFlag(
                "eliminate", eliminate,
                "After a false positive, set the active weights to zero instead of demoting them."),
            BindFlag("negations", negations,
                     "Add the negation of each feature, so that any disjunction can be learned.")});
    return options;
  }
  options.push_back(
      BindNumber("learning-rate", learning_rate, Above(0),
                 "The step size. Auto is 1 for the perceptron, and otherwise an adaptive rate for "
                 "each weight, which suits features of any scale."));
  options.push_back(BindNumber(
      "bias", bias, Between(0, 1e10),
      "The value of the constant feature whose weight is the intercept, or 0 for no intercept."));
  if (kind == RuleKind::kPerceptron) {
    options.push_back(BindYesOrNo(
        "average", average,
        "Predict with the weights averaged over all steps, instead of the last weights."));
    options.push_back(
        BindYesOrNo("one-vs-rest", one_vs_rest,
                    "Train a separate perceptron for each class, as scikit-learn does. Otherwise a "
                    "mistake updates only the true class and the best other class."));
    options.push_back(BindNumber("min-improvement", min_improvement, AtLeast(0),
                                 "Stop when --patience consecutive epochs fail to lower the best "
                                 "mean loss by this much. Auto disables this test."));
    options.push_back(
        BindNumber("patience", patience, AtLeast(1),
                   "The number of consecutive epochs that may miss --min-improvement."));
    return options;
  }
  options.push_back(BindBatch(
      batch,
      "Rows in each step: 1 for stochastic gradient descent, or full for batch gradient descent."));
  options.push_back(BindNumber("tolerance", tolerance, kFraction,
                               "Stop when an epoch changes the squared error, or another --loss, "
                               "by less than this fraction."));
  if (logistic()) {
    options.push_back(BindMultiClass(link));
    options.push_back(BindFlag("stream", stream,
                               "Train logistic regression online, one row at a time, in bounded "
                               "memory and without a penalty."));
    return options;
  }
  std::vector<std::pair<std::string_view, RegressionLoss::Kind>> losses = {
      {"squared", RegressionLoss::Kind::kSquared}};
  losses.insert(losses.end(), kRegressionLossNames.begin(), kRegressionLossNames.end());
  options.push_back(BindChoice("loss", loss.kind, losses,
                               "The loss. All but squared are only for regression. Of those, "
                               "poisson, gamma and tweedie have a log link."));
  Append(options, loss.Declare());
  return options;
}

// The default aims at a fixed total of rows seen, which is lower with many classes. The perceptron
// and Winnow stop early once they make no mistakes, and a full batch takes only one step in an
// epoch.
std::int64_t OnlineOptions::EpochsFor(std::optional<std::size_t> rows, std::size_t inputs,
                                      std::size_t outputs) const {
  if (!rows) return 1;
  const auto to_see = [&](std::size_t wanted, std::size_t most) {
    return static_cast<std::int64_t>(
        std::clamp<std::size_t>(wanted / *rows / (1 + outputs / 8), 1, most));
  };
  if (kind != RuleKind::kDelta) return to_see(1'000'000, 1000);
  if (batch == kFullBatch) return std::max<std::int64_t>(to_see(10'000'000, 10'000), 100);
  const std::size_t slowness = std::min<std::size_t>(batch, 10);
  const bool could_memorise = inputs > 100 && inputs > *rows / 10;
  return to_see(100'000 * slowness, could_memorise ? 3 * slowness : 1000);
}

}  // namespace lamella::linear
