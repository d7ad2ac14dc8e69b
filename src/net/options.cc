#include "net/options.h"

#include <string>

#include "base/bind.h"

namespace lamella::net {
namespace {

constexpr double kMostUnits = 65'536;
constexpr double kMostEpochs = 1e9;

Option BindHidden(std::vector<std::size_t>& hidden) {
  const auto set = [&hidden](std::string_view text) {
    hidden.clear();
    if (text == "none" || text == "0") return;
    for (const std::string& item : SplitList(text)) {
      hidden.push_back(ParseWhole("hidden", item, Between(1, kMostUnits)));
    }
  };
  const auto get = [&hidden] {
    std::vector<std::string> items(hidden.size());
    std::ranges::transform(hidden, items.begin(), [](std::size_t n) { return std::to_string(n); });
    return items.empty() ? "none" : JoinList(items);
  };
  return {"hidden", "N,...|none", "Units in each hidden layer.", set, get};
}

}  // namespace

std::vector<Option> Options::Declare() {
  return {
      BindHidden(hidden),
      BindChoice("activation", activation,
                 {{"relu", Activation::kRelu},
                  {"silu", Activation::kSilu},
                  {"sigmoid", Activation::kSigmoid},
                  {"tanh", Activation::kTanh},
                  {"linear", Activation::kLinear}},
                 "The hidden units."),
      BindChoice("output-activation", output_activation,
                 {{"auto", std::nullopt},
                  {"softmax", OutputActivation::kSoftmax},
                  {"sigmoid", OutputActivation::kSigmoid},
                  {"tanh", OutputActivation::kTanh},
                  {"linear", OutputActivation::kLinear}},
                 "The output units. Auto is linear for a number; for classes it is softmax, or "
                 "sigmoid under the squared loss."),
      BindChoice("loss", loss,
                 {{"auto", std::nullopt},
                  {"cross-entropy", Loss::kCrossEntropy},
                  {"squared", Loss::kSquared}},
                 "Auto is cross-entropy for classes on softmax or sigmoid outputs, and otherwise "
                 "squared."),
      BindChoice("optimizer", optimizer,
                 {{"sgd", Rule::kSgd}, {"adam", Rule::kAdam}, {"adamw", Rule::kAdamW}},
                 "The update rule. adamw is adam with weight decay on by default."),
      BindNumber("learning-rate", learning_rate, Above(0),
                 "The step size, applied to the mean gradient of a batch. Auto is 0.05 for sgd; "
                 "for Adam it is 0.001 in backprop and 0.003 in mlp."),
      BindNumber("momentum", momentum, kFraction,
                 "For sgd: the share of its last move that a weight repeats. Auto is 0."),
      BindNumber("beta1", beta1, kFraction, "For Adam: decay of the mean gradient. Auto is 0.9."),
      BindNumber("beta2", beta2, kFraction,
                 "For Adam: decay of the mean square. Auto is 0.999 in backprop and 0.95 in mlp."),
      BindChoice(
          "schedule", schedule, {{"constant", Schedule::kConstant}, {"decay", Schedule::kDecay}},
          "With decay, the rate falls in a line to zero over the second half of the epochs."),
      BindBatch(batch,
                "Rows in each step: 1 for incremental descent, full for batch descent. Auto grows "
                "from 32 to 256 with the rows."),
      BindFlag("keep-order", keep_order, "Take the rows in the file's order in every epoch."),
      BindNumber("weight-decay", weight_decay, AtLeast(0),
                 "Each step shrinks the weights by this times the rate, apart from the gradient. "
                 "Auto is 0.1 for adamw, and otherwise 0."),
      BindNumber("weight-penalty", weight_penalty, AtLeast(0),
                 "Adds half of this, times the sum of the squared weights, to the mean loss."),
      BindNumber("dropout", dropout, kFraction,
                 "The chance that a hidden unit is silent for a training row."),
      BindNumber("averaging", averaging, kFraction,
                 "Predict with a running average of the weights that decays by this at each step; "
                 "0 for none."),
      BindNumber("epochs", epochs, Between(1, kMostEpochs),
                 "The most passes over the rows. Auto is 40, with more for a small table and fewer "
                 "for a huge one."),
      BindNumber("patience", patience, Between(0, kMostEpochs),
                 "Stop after this many epochs without a better validation loss; 0 never stops. "
                 "Auto is a quarter of the epochs, and at least 10."),
      BindNumber("stop-error", stop_error, AtLeast(0),
                 "Stop when the mean training loss of an epoch is below this."),
      BindNumber("tolerance", tolerance, AtLeast(0),
                 "Stop when the training loss has changed by less than this share of itself in "
                 "each of five epochs in a row."),
  };
}

}  // namespace lamella::net
