#include "net/options.h"

#include <fmt/format.h>

#include <string>

#include "base/bind.h"

namespace lamella::net {
namespace {

constexpr double kMostUnits = 65'536;
constexpr double kMostEpochs = 1e9;

Option BindHidden(const std::string& name, std::optional<std::vector<std::size_t>>& hidden,
                  std::string help) {
  const auto set = [name, &hidden](std::string_view text) {
    if (text == "auto") return hidden.reset();
    hidden.emplace();
    if (text == "none" || text == "0") return;
    for (const std::string& item : SplitList(text)) {
      hidden->push_back(ParseWhole(name, item, Between(1, kMostUnits)));
    }
  };
  const auto get = [&hidden]() -> std::string {
    if (!hidden) return "auto";
    return hidden->empty() ? "none" : fmt::to_string(fmt::join(*hidden, ","));
  };
  return {name, "N,...|none", std::move(help), set, get};
}

}  // namespace

std::vector<Option> Options::Declare() {
  std::vector<Option> options = {
      BindNumber(
          "members", members, Between(1, kMostMembers),
          "Nets in the ensemble. In mlp, unless --validation is given, each holds out one fold of "
          "the rows."),
      BindYesOrNo("twins", twins,
                  "Whether the members come in pairs that share a fold: a bold net and a smooth "
                  "one. Auto is yes for an even number of 4 or more with an embedding."),
      BindChoice("embedding", embedding,
                 {{"auto", std::nullopt}, {"0", 0}, {"4", 4}, {"8", 8}, {"16", 16}},
                 "How many learned inputs stand for each number and category; 0 for the scaled and "
                 "one-hot values."),
      BindNumber("bend", bend, Between(0, 100),
                 "How fast a number's embedding may depart from a straight line. A bold twin takes "
                 "four times this, and a smooth one a quarter."),
      BindHidden("hidden", hidden, "Units in each hidden layer."),
      BindHidden("smooth-hidden", smooth_hidden,
                 "The same for a smooth twin. Auto is what --hidden says, if that is given."),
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
      BindNumber(
          "learning-rate", learning_rate, Above(0),
          "The step size, applied to the mean gradient of a batch. Auto is 0.05 for sgd; "
          "for Adam it is 0.001 in backprop and 0.004 in mlp, or 0.002 without an embedding."),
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
      BindChoice("precision", precision,
                 {{"auto", std::nullopt},
                  {"f32", kernels::Precision::kF32},
                  {"bf16", kernels::Precision::kBf16}},
                 "Of the large matrix products in training. Auto is bf16 for a large net under "
                 "Adam on an AMD Zen 4 or later."),
      BindNumber("weight-decay", weight_decay, AtLeast(0),
                 "Each step shrinks the weights by this times the rate, apart from the gradient. "
                 "Auto is 0.05 to 0.1 for adamw, and otherwise 0."),
      BindNumber("weight-penalty", weight_penalty, AtLeast(0),
                 "Adds half of this, times the sum of the squared weights, to the mean loss."),
      BindNumber("dropout", dropout, kFraction,
                 "The chance that a hidden unit is silent for a training row."),
      BindNumber("label-smoothing", label_smoothing, kFraction,
                 "The share of each label that is spread over the classes, except for a bold twin. "
                 "Auto is 0.1 for twins that are calibrated."),
      BindNumber("averaging", averaging, kFraction,
                 "Predict with a running average of the weights that decays by this at each step; "
                 "0 for none."),
      BindNumber("epochs", epochs, Between(1, kMostEpochs),
                 "The most passes over the rows. Auto follows --preset, with more for a small "
                 "table and fewer for a huge one."),
      BindNumber("patience", patience, Between(0, kMostEpochs),
                 "Stop after this many epochs without a better validation loss; 0 never stops. "
                 "Auto is three tenths of the epochs, and at least 10."),
      BindNumber("stop-error", stop_error, AtLeast(0),
                 "Stop when the mean training loss of an epoch is below this."),
      BindNumber("tolerance", tolerance, AtLeast(0),
                 "Stop when the training loss has changed by less than this share of itself in "
                 "each of five epochs in a row."),
      BindYesOrNo(
          "calibrate", calibrate,
          "Fit a temperature for the softmax on the held-out rows, and choose the epoch with it."),
  };
  if (preset) {
    options.insert(options.begin(), BindChoice("preset", *preset,
                                               {{"fast", Preset::kFast},
                                                {"balanced", Preset::kBalanced},
                                                {"best", Preset::kBest}},
                                               "How much time to spend. It settles the options "
                                               "that are auto, along with the table's shape."));
  }
  return options;
}

}  // namespace lamella::net
