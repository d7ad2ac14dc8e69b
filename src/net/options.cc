#include "net/options.h"

#include <fmt/format.h>

#include <string>

#include "base/bind.h"
#include "base/fail.h"
#include "lamella/net/blueprint.h"
#include "learner/learner.h"
#include "net/graph/blueprint_checks.h"

namespace lamella::net {
namespace {

using enum DistributionFamily;

constexpr double kMaxEpochs = 1e9;

std::vector<std::pair<std::string_view, std::optional<Loss>>> LossNames() {
  std::vector<std::pair<std::string_view, std::optional<Loss>>> names = {
      {"auto", std::nullopt}, {"cross-entropy", Loss::kCrossEntropy}, {"squared", Loss::kSquared}};
  for (const auto& [name, kind] : kRegressionLossNames) {
    names.emplace_back(name, static_cast<Loss>(kind));
  }
  return names;
}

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
      BindNumber("members", members, Between(1, kMaxMembers),
                 "Number of nets in the ensemble. In mlp, unless --validation is given, each holds "
                 "out one fold of the rows."),
      BindYesOrNo(
          "twins", twins,
          "Train the members in pairs. Each pair shares a fold, and has a flexible net that "
          "fits closely and a smooth net that is more regularised. Auto is yes for an even "
          "number of 4 or more members with an embedding."),
      BindChoice("embedding", embedding,
                 {{"auto", std::nullopt}, {"0", 0}, {"4", 4}, {"8", 8}, {"16", 16}},
                 "Width of each column's learned embedding. With 0, the net takes scaled numbers "
                 "and one-hot categories. Auto is 0 with sgd."),
      BindNumber(
          "bend", bend, Between(0, 100),
          "How fast numeric embeddings become nonlinear. It scales the learning rate of their "
          "nonlinear part. A flexible twin takes four times this, and a smooth twin a quarter."),
      BindHidden(
          "hidden", hidden,
          "Units in each hidden layer. Auto is 100 in backprop or with sgd, and 1 with --grow."),
      BindHidden("smooth-hidden", smooth_hidden,
                 "Units in each hidden layer of a smooth twin. Auto is the same as --hidden, if "
                 "that is given."),
      BindText("net", "NET", net, "Any graph of layers in place of --hidden: a file, or its text.",
               ValueKind::kNet),
      // Threshold units are left out, since they are of use only in a layer with given weights.
      BindActivation<Activation>(
          "activation", activation, std::span(kActivationNames).first(5),
          "Activation of the hidden units. Auto is relu. With --slopes it is silu, or tanh under "
          "--monotone."),
      BindActivation<OutputActivation>(
          "output-activation", output_activation, kOutputActivationNames,
          "Activation of the output units. Auto is linear for regression; for classes it is "
          "softmax, or sigmoid under the squared loss."),
      BindChoice("loss", loss, LossNames(),
                 "The loss function. Auto is cross-entropy for classes with softmax or sigmoid "
                 "outputs, and otherwise squared. Those from absolute on are for regression, and "
                 "the last three have a log link."),
      BindChoice("distribution", distribution,
                 {{"auto", std::nullopt},
                  {"none", kPoint},
                  {"normal", kNormal},
                  {"mixture", kMixture},
                  {"quantiles", kQuantiles},
                  {"poisson", kPoisson},
                  {"negative-binomial", kNegativeBinomial}},
                 "The distribution to predict for each row, in regression. With auto, mlp "
                 "predicts a value and the size of its error, and the other nets only a value, as "
                 "with none."),
      BindNumber("components", components, Between(1, RegressionSpec::kMaxComponents),
                 "Normal components in each net, for --distribution mixture. Auto is 4."),
      BindNumber("slope-weight", slope_weight, AtLeast(0),
                 "Weight of the loss on the --slopes derivatives. The loss on the targets has "
                 "weight 1. Auto is 1."),
      BindNumber("initial-range", initial_range, Between(0, 1e6),
                 "Range of the random initial weights. They are uniform between minus and plus "
                 "this. Auto depends on each layer's size."),
      BindFlag("autoencode", autoencode,
               "Train an autoencoder, which has no target. It predicts which rows are outliers by "
               "their reconstruction error, and --activations gives their codes."),
      BindNumber("nu", nu, kFraction,
                 "Fraction of outliers, for --autoencode. It sets the threshold on the held-out "
                 "rows. Auto is 0.01."),
      BindChoice("optimizer", optimizer,
                 {{"sgd", OptimizerKind::kSgd},
                  {"adam", OptimizerKind::kAdam},
                  {"adamw", OptimizerKind::kAdamW}},
                 "The optimizer. adamw is adam with weight decay on by default."),
      BindNumber("learning-rate", learning_rate, Above(0),
                 "Step size, for the mean gradient of a batch. Auto is 0.05 for sgd; for Adam it "
                 "is 0.001 in backprop and 0.004 in mlp, or 0.002 without an embedding."),
      BindNumber("momentum", momentum, kFraction, "Momentum of sgd. Auto is 0."),
      BindYesOrNo("nesterov", nesterov, "Use Nesterov momentum with sgd. Auto is no."),
      BindNumber("beta1", beta1, kFraction,
                 "Adam's decay rate for the mean gradient. Auto is 0.9."),
      BindNumber("beta2", beta2, kFraction,
                 "Adam's decay rate for the mean squared gradient. Auto is 0.999 in backprop and "
                 "0.95 in mlp."),
      BindChoice(
          "schedule", schedule,
          {{"constant", Schedule::kConstant},
           {"decay", Schedule::kDecay},
           {"invscaling", Schedule::kInverseScaling},
           {"adaptive", Schedule::kAdaptive}},
          "The learning-rate schedule. With decay, the rate falls linearly to zero over the second "
          "half of the epochs. With invscaling, each epoch uses the initial rate divided by the "
          "number of rows seen so far, to the power --power-t. With adaptive, the rate is divided "
          "by 5 whenever --patience runs out, until it is under 1e-6."),
      BindNumber("power-t", power_t, AtLeast(0),
                 "Exponent of the invscaling schedule. Auto is 0.5."),
      BindBatch(batch,
                "Rows in each batch. 1 gives stochastic descent, and full gives batch descent. "
                "Auto grows from 32 to 256 with the rows, and is 200 for sgd."),
      BindFlag("keep-order", keep_order,
               "Do not shuffle the rows between epochs. They are taken in the order of the file."),
      BindChoice("precision", precision,
                 {{"auto", std::nullopt},
                  {"f32", kernels::Precision::kF32},
                  {"bf16", kernels::Precision::kBf16}},
                 "Precision of large matrix products in training. Auto is bf16 for a large net "
                 "under Adam on an AMD Zen 4 or later."),
      BindNumber("weight-decay", weight_decay, AtLeast(0),
                 "Decoupled weight decay, as in AdamW. Each step shrinks the weights by this times "
                 "the learning rate. Auto is 0.05 to 0.1 for adamw, and otherwise 0."),
      BindNumber("weight-penalty", weight_penalty, AtLeast(0),
                 "L2 penalty on the weights. Half of this, times the sum of the squared weights, "
                 "is added to the mean loss."),
      BindNumber("dropout", dropout, kFraction, "Dropout probability of the hidden units."),
      BindNumber(
          "label-smoothing", label_smoothing, kFraction,
          "Label smoothing for classification. This fraction of each label is spread over "
          "the classes, except in a flexible twin. Auto is 0.1 for a calibrated model that has "
          "twins or under 5,000 images."),
      BindNumber("averaging", averaging, kFraction,
                 "Decay of a moving average of the weights. The model predicts with that average, "
                 "which is updated at each step; 0 keeps none."),
      BindNumber("epochs", epochs, Between(0, kMaxEpochs),
                 "Maximum number of passes over the rows. 0 keeps the initial weights. Auto "
                 "follows --preset, with more for a small table and fewer for a huge one."),
      BindNumber("patience", patience, Between(0, kMaxEpochs),
                 "Epochs without improvement before stopping early. It follows the validation "
                 "loss, or the training loss if no rows are held out; 0 never stops. Auto is 10 "
                 "with --min-improvement or an adaptive schedule. Otherwise, with held-out rows, "
                 "it is three tenths of the epochs, and at least 10."),
      BindNumber("min-improvement", min_improvement, AtLeast(0),
                 "Improvement in the loss that resets --patience. A loss must beat the best by "
                 "more than this."),
      BindNumber("stop-error", stop_error, AtLeast(0),
                 "Stop when the mean training loss is below this."),
      BindNumber("tolerance", tolerance, AtLeast(0),
                 "Stop when the training loss stops changing. Its relative change must be below "
                 "this for five epochs in a row."),
      BindYesOrNo("calibrate", calibrate,
                  "Calibrate probabilities and standard deviations by temperature scaling. The "
                  "temperature is fitted on the held-out rows, and is used in choosing the epoch."),
      BindNumber("grow", grow, Between(0, kMaxUnits),
                 "Grow the last hidden layer up to this many units. Units are added one at a time "
                 "while the validation loss falls."),
      BindNumber("prune", prune, kFraction,
                 "Fraction of the weights or units to prune. They are removed after training, in "
                 "four rounds, each followed by a quarter of the epochs."),
      BindChoice("prune-by", prunes_units, {{"weights", false}, {"units", true}},
                 "What --prune removes. It sets the smallest weights to zero, or takes out the "
                 "weakest hidden units."),
  };
  const std::vector<Option> of_loss = loss_options.Declare();
  options.insert(std::ranges::find(options, "distribution", &Option::name), of_loss.begin(),
                 of_loss.end());
  if (preset) {
    options.insert(
        options.begin(),
        BindChoice(
            "preset", *preset,
            {{"fast", Preset::kFast}, {"balanced", Preset::kBalanced}, {"best", Preset::kBest}},
            "Trade training time against accuracy. With the shape of the table, it decides the "
            "options that are auto."));
  }
  return options;
}

RegressionLossOptions Options::RegressionLoss() const {
  RegressionLossOptions own = loss_options;
  if (loss && loss != Loss::kCrossEntropy) own.kind = static_cast<RegressionLoss::Kind>(*loss);
  return own;
}

void Options::AdjustTraits(LearnerTraits& traits) const {
  constexpr std::int64_t kDefaultComponents = 4;
  RegressionLoss().AdjustTraits(traits);
  RegressionSpec& spec = traits.encoding.regression;
  // The second unit would change a net whose layers the user gives, or whose units are counted.
  const bool plain =
      net.empty() && !autoencode && !HasStages() &&
      output_activation.value_or(OutputActivation::kLinear) == OutputActivation::kLinear;
  spec.family = distribution.value_or(preset && plain && !spec.power ? kLocationScale : kPoint);
  if (distribution.value_or(kPoint) == kPoint) return;
  traits.targets = AcceptedTargets::kNumbers;
  if (spec.family == kMixture) spec.components = components.value_or(kDefaultComponents);
  if (IsForCounts(spec.family)) spec.power = 1;
}

void Options::Check() const {
  const bool has_distribution = distribution.value_or(kPoint) != kPoint;
  RegressionLoss().Check();
  RefuseIf(has_distribution && loss, "--distribution has a loss of its own, so leave out --loss");
  RefuseIf(components && distribution != kMixture, "--components is for --distribution mixture");
  RefuseIf(
      autoencode && (has_distribution || RegressionLoss().kind != RegressionLoss::Kind::kSquared),
      "--autoencode takes the squared loss, and no --distribution");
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
