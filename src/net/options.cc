#include "net/options.h"

#include <fmt/format.h>

#include <string>

#include "base/bind.h"
#include "base/fail.h"
#include "lamella/net/blueprint.h"
#include "net/graph/blueprint_checks.h"

namespace lamella::net {
namespace {

constexpr double kMostEpochs = 1e9;

Option BindHidden(const std::string& name, std::optional<std::vector<std::size_t>>& hidden,
                  std::string help) {
  const auto set = [name, &hidden](std::string_view text) {
    if (text == "auto") return hidden.reset();
    hidden.emplace();
    if (text == "none" || text == "0") return;
    for (const std::string& item : SplitList(text)) {
      hidden->push_back(ParseWhole(name, item, Between(1, kMaxUnits)));
    }
  };
  const auto get = [&hidden]() -> std::string {
    if (!hidden) return "auto";
    return hidden->empty() ? "none" : fmt::to_string(fmt::join(*hidden, ","));
  };
  return {name, "N,...|none", std::move(help), set, get, {ValueKind::kWholeList}};
}

template <class T>
Option BindActivation(const std::string& name, std::optional<T>& field,
                      std::span<const std::pair<std::string_view, T>> names, std::string help) {
  std::vector<std::pair<std::string_view, std::optional<T>>> choices = {{"auto", std::nullopt}};
  choices.insert(choices.end(), names.begin(), names.end());
  return BindChoice(name, field, choices, std::move(help));
}

}  // namespace

std::vector<Option> Options::Declare() {
  std::vector<Option> options = {
      BindNumber(
          "members", members, Between(1, kMaxMembers),
          "Nets in the ensemble. In mlp, unless --validation is given, each holds out one fold of "
          "the rows."),
      BindYesOrNo("twins", twins,
                  "Whether the members come in pairs that share a fold: a bold net and a smooth "
                  "one. Auto is yes for an even number of 4 or more with an embedding."),
      BindChoice("embedding", embedding,
                 {{"auto", std::nullopt}, {"0", 0}, {"4", 4}, {"8", 8}, {"16", 16}},
                 "How many learned inputs stand for each number and category; 0 for the scaled and "
                 "one-hot values. Auto is 0 with sgd."),
      BindNumber("bend", bend, Between(0, 100),
                 "How fast a number's embedding may depart from a straight line. A bold twin takes "
                 "four times this, and a smooth one a quarter."),
      BindHidden(
          "hidden", hidden,
          "Units in each hidden layer. Auto is 100 in backprop or with sgd, and 1 with --grow."),
      BindHidden("smooth-hidden", smooth_hidden,
                 "The same for a smooth twin. Auto is what --hidden says, if that is given."),
      BindText("net", "NET", net, "Any graph of layers in place of --hidden: a file, or its text.",
               ValueKind::kNet),
      // Only a layer that is built by hand has a use for threshold units.
      BindActivation<Activation>("activation", activation, std::span(kActivationNames).first(5),
                                 "The hidden units. Auto is relu, or silu with --slopes."),
      BindActivation<OutputActivation>(
          "output-activation", output_activation, kOutputActivationNames,
          "The output units. Auto is linear for a number; for classes it is softmax, or "
          "sigmoid under the squared loss."),
      BindChoice("loss", loss,
                 {{"auto", std::nullopt},
                  {"cross-entropy", Loss::kCrossEntropy},
                  {"squared", Loss::kSquared}},
                 "Auto is cross-entropy for classes on softmax or sigmoid outputs, and otherwise "
                 "squared."),
      BindNumber(
          "slope-weight", slope_weight, AtLeast(0),
          "The weight in the loss of each error in --slopes, beside 1 for the values'. Auto is 1."),
      BindNumber("initial-range", initial_range, Between(0, 1e6),
                 "The first weights are uniform between minus and plus this. Auto follows each "
                 "layer's size."),
      BindFlag(
          "autoencode", autoencode,
          "Learn to give back the inputs, with no target. It predicts which rows are outliers, and "
          "--activations gives their codes."),
      BindNumber("nu", nu, kFraction,
                 "With --autoencode: the share of the held-out rows that count as outliers. Auto "
                 "is 0.01."),
      BindChoice("optimizer", optimizer,
                 {{"sgd", OptimizerKind::kSgd},
                  {"adam", OptimizerKind::kAdam},
                  {"adamw", OptimizerKind::kAdamW}},
                 "The update rule. adamw is adam with weight decay on by default."),
      BindNumber(
          "learning-rate", learning_rate, Above(0),
          "The step size, applied to the mean gradient of a batch. Auto is 0.05 for sgd; "
          "for Adam it is 0.001 in backprop and 0.004 in mlp, or 0.002 without an embedding."),
      BindNumber("momentum", momentum, kFraction,
                 "For sgd: the share of its last move that a weight repeats. Auto is 0."),
      BindYesOrNo("nesterov", nesterov, "For sgd: whether the momentum is Nesterov's. Auto is no."),
      BindNumber("beta1", beta1, kFraction, "For Adam: decay of the mean gradient. Auto is 0.9."),
      BindNumber("beta2", beta2, kFraction,
                 "For Adam: decay of the mean square. Auto is 0.999 in backprop and 0.95 in mlp."),
      BindChoice(
          "schedule", schedule,
          {{"constant", Schedule::kConstant},
           {"decay", Schedule::kDecay},
           {"invscaling", Schedule::kInverseScaling},
           {"adaptive", Schedule::kAdaptive}},
          "With decay, the rate falls in a line to zero over the second half of the epochs. With "
          "invscaling, each epoch divides the first rate by the rows seen so far, to the power "
          "--power-t. With adaptive, the rate is divided by 5 whenever --patience runs out, until "
          "it is under 1e-6."),
      BindNumber("power-t", power_t, AtLeast(0), "The exponent of invscaling. Auto is 0.5."),
      BindBatch(batch,
                "Rows in each step: 1 for incremental descent, full for batch descent. Auto grows "
                "from 32 to 256 with the rows, and is 200 for sgd."),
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
                 "Auto is 0.1 if it is calibrated, for twins and for under 5,000 images."),
      BindNumber("averaging", averaging, kFraction,
                 "Predict with a running average of the weights that decays by this at each step; "
                 "0 for none."),
      BindNumber("epochs", epochs, Between(0, kMostEpochs),
                 "The most passes over the rows; 0 keeps the first weights. Auto follows --preset, "
                 "with more for a small "
                 "table and fewer for a huge one."),
      BindNumber("patience", patience, Between(0, kMostEpochs),
                 "Stop after this many epochs without a better validation loss, or training loss "
                 "if no rows are held out; 0 never stops. "
                 "Auto is 10 with --min-improvement or an adaptive rate. Otherwise, with held-out "
                 "rows, it is three tenths of the epochs, and at least 10."),
      BindNumber("min-improvement", min_improvement, AtLeast(0),
                 "For --patience, a loss is better only if it beats the best by more than this."),
      BindNumber("stop-error", stop_error, AtLeast(0),
                 "Stop when the mean training loss of an epoch is below this."),
      BindNumber("tolerance", tolerance, AtLeast(0),
                 "Stop when the training loss has changed by less than this share of itself in "
                 "each of five epochs in a row."),
      BindYesOrNo(
          "calibrate", calibrate,
          "Fit a temperature for the softmax on the held-out rows, and choose the epoch with it."),
      BindNumber("grow", grow, Between(0, kMaxUnits),
                 "Add units to the last hidden layer, one at a time and up to this many, while the "
                 "validation loss falls."),
      BindNumber("prune", prune, kFraction,
                 "After training, remove this share of the weights or units in four rounds, each "
                 "followed by a quarter of the epochs."),
      BindChoice("prune-by", prunes_units, {{"weights", false}, {"units", true}},
                 "Set the smallest weights to zero, or take the weakest hidden units out."),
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

void Options::Check() const {
  const bool sgd = optimizer == OptimizerKind::kSgd;
  RefuseIf(!sgd && momentum, "--momentum is for --optimizer sgd; Adam's counterpart is --beta1");
  RefuseIf(!sgd && nesterov, "--nesterov is for --optimizer sgd");
  RefuseIf(power_t && schedule != Schedule::kInverseScaling,
           "--power-t is for --schedule invscaling");
  RefuseIf(sgd && (beta1 || beta2),
           "--beta1 and --beta2 are for Adam; with --optimizer sgd use --momentum");
  const bool paired = twins.value_or(smooth_hidden.has_value());
  RefuseIf(paired && members.value_or(2) % 2 > 0, "twins need an even number of --members");
  RefuseIf(!paired && smooth_hidden, "--smooth-hidden is for --twins yes");
  RefuseIf(!net.empty() && (hidden || smooth_hidden),
           "--net gives the layers, so leave out --hidden");
  RefuseIf(nu && !autoencode, "a net takes --nu only with --autoencode");
  RefuseIf(autoencode && (paired || members.value_or(1) > 1 || embedding.value_or(0) > 0),
           "--autoencode takes one net, without an embedding");
  RefuseIf(prunes_units && prune == 0, "--prune-by goes with --prune");
  RefuseIf(grow > 0 && (prune > 0 || paired), "--grow cannot go with --prune or with twins");
  RefuseIf(grow > 0 && hidden && !hidden->empty() && std::cmp_less_equal(grow, hidden->back()),
           "--grow is the most units that it may reach, so it must be above --hidden");
  if (!net.empty()) Blueprint::Parse(net);
  RefuseIf(HasStages() && !HasSomethingToLearn(*this),
           "--grow and --prune need some --epochs, and a layer that learns");
}

}  // namespace lamella::net
