// Declares the options of training, with their ranges and their help.

#include "pipeline/train/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/overloaded.h"
#include "features/encoders/registry.h"
#include "lamella/pipeline/learners.h"

namespace lamella {
namespace {

Option BindValidation(decltype(TrainOptions::validation)& validation) {
  const auto set = [&validation](std::string_view text) {
    if (text == "auto") {
      validation = std::monostate();
    } else if (ParseDouble(text)) {
      validation = ParseReal("validation", text, kFraction);
    } else {
      validation = std::filesystem::path(text);
    }
  };
  const auto get = [&validation] {
    return std::visit(Overloaded{[](std::monostate) { return std::string("auto"); },
                                 [](double fraction) { return fmt::format("{}", fraction); },
                                 [](const std::filesystem::path& file) {
                                   return (std::filesystem::path(".") / file).string();
                                 }},
                      validation);
  };
  return {"validation",
          "FRACTION|FILE",
          "The validation rows; 0 for none. They give the score, and choose a net's epoch. For "
          "mlp, auto gives each member a fold. For backprop it holds out a tenth, or up to a fifth "
          "of a small table. Both hold out none of fewer than 30 rows. For the others it is none, "
          "and after a fraction all the rows are fitted again, except in a series.",
          set,
          get,
          {ValueKind::kReal}};
}

// The options of TrainOptions that shape a model, and which the model therefore records. Declare a
// new option here if a reader of the model would need to know it.
std::vector<Option> DeclareRecorded(TrainOptions& options) {
  return {
      BindList("class-weight", "balanced|CLASS=X,...", options.class_weight,
               "Weights for the classes in the loss. balanced gives each the same total."),
      BindChoice("threshold-for", options.threshold_for,
                 {{"none", std::nullopt},
                  {"f1", Aim::kF1},
                  {"balanced-accuracy", Aim::kBalancedAccuracy},
                  {"accuracy", Aim::kAccuracy}},
                 "Tune the decision threshold for this metric. Of two classes, the rarer is "
                 "predicted above the probability that scores best on the held-out rows."),
      BindText("threshold", "P|CLASS=P", options.threshold,
               "The decision threshold. Of two classes, the second in sorted order, or the one "
               "named, is predicted at this probability or more."),
      BindList("costs", "ACTUAL:PREDICTED=X,...", options.costs,
               "Misclassification costs. Each row gets the class with the least expected cost. Any "
               "other wrong prediction costs 1, and a right one 0."),
      BindList("monotone", "COLUMN=up|down,...", options.monotone,
               "Monotone constraints. The prediction never falls (up) or never rises (down) as the "
               "column grows. Of two classes, it is the probability of the second."),
      BindChoice("select", options.select,
                 {{"none", std::nullopt},
                  {"filter", Select::kFilter},
                  {"forward", Select::kForward},
                  {"backward", Select::kBackward}},
                 "Feature selection. Columns are chosen by their mutual information with the "
                 "target, or by adding or dropping one at a time and trying the learner on folds "
                 "of the training rows."),
      BindNumber("select-count", options.select_count, AtLeast(1),
                 "How many columns to keep. Auto is those that help more than chance would."),
      BindNumber("restarts", options.restarts, Between(1, 1000),
                 "The number of runs from different seeds. It is for a net or an online learner."),
      BindChoice("restarts-keep", options.mixes_restarts, {{"best", false}, {"mix", true}},
                 "Keep the best run, or average them all."),
      BindChoice("scale", options.scale, {{"auto", true}, {"none", false}},
                 "Whether numeric inputs and targets are scaled."),
      BindChoice(
          "outliers", options.keeps_outliers,
          {{"auto", std::nullopt}, {"keep", true}, {"omit", false}},
          "Whether to train on rows with outliers. An outlier is a number far from all the others "
          "of its column. Such a row is always scored. Auto is omit, unless --scale none."),
  };
}

}  // namespace

Option BindLearners(std::vector<std::string>& learners, std::string help) {
  return BindList("learner", "NAME,...", learners, std::move(help));
}

std::vector<Option> ColumnOptions::Declare() {
  return {
      BindColumns("ignore", ignore, "Columns to leave out."),
      BindColumns("numbers", numbers,
                  "Columns to read as numbers. Any word in them becomes a missing value."),
      BindColumns("categories", categories,
                  "Columns to read as categories. In a target, even NA is then a class."),
      BindColumns(
          "dates", dates,
          "Columns to read as dates or times. Any other word in them becomes a missing value."),
      BindColumns("symbols", symbols,
                  "Columns to read as strings of symbols. Each position is a category, as in DNA."),
      BindColumns("text", text, "Columns to read as free text."),
      BindColumns("images", images,
                  "Columns with the paths of images. The paths are relative to the table's folder. "
                  "Such columns are found without this option if the files exist."),
      BindSizes("image-size", "N|WxH", image_size, {1, 2}, kLongestImageSide,
                "The size that each image is resized to. Auto is their usual size, scaled down to "
                "at most 2,304 pixels."),
      BindYesOrNo(
          "colour", colour,
          "Whether images have three channels or one. Auto is yes if a sample has any colour."),
      BindList("slopes", "COLUMN=INPUT,...", slopes,
               "Known derivatives for a net to fit. Each column has the target's derivative with "
               "respect to an input, and may have missing values. With several targets, write "
               "COLUMN=TARGET:INPUT."),
      BindColumn("exposure", exposure,
                 "Exposure, such as the time at risk. The predicted mean is proportional to this "
                 "column. It is for the Poisson, gamma and Tweedie losses, and for counts."),
      BindColumn("window", window,
                 "Slide a window over the letters of this column. Each letter becomes a row, with "
                 "its neighbours as inputs. Each target has a symbol for each letter."),
      BindNumber("window-size", window_size, Between(1, LetterWindow::kWidest),
                 "The number of letters in --window. It must be odd."),
  };
}

std::vector<Option> TrainOptions::Declare() {
  std::vector<Option> options = {
      BindColumns("target", targets, "The column or columns to predict. Only a table needs one."),
      BindText(
          "learner", fmt::to_string(fmt::join(LearnerNames(), "|")), learner,
          "The learning algorithm. mlp is the strongest net for tables, and backprop does just "
          "what its options say. svm is a kernel SVM. linear-svm and logistic are linear "
          "models, and perceptron, winnow and lms are linear models that learn online. The "
          "rest are recurrent nets."),
      BindChoice("task", task,
                 {{"auto", std::nullopt},
                  {"classification", Task::kClassification},
                  {"regression", Task::kRegression}},
                 "Classification or regression. Auto takes words as classes, and whole numbers too "
                 "if there are at most 20 of them or the data is LIBSVM or IDX."),
      BindValidation(validation),
      BindFile("validation-labels", validation_labels,
               "The labels that go with an IDX validation file."),
      BindColumn("group", group,
                 "Groups that no split may separate. Rows with the same value in this column stay "
                 "together."),
      BindColumn("weight", weight, "Sample weights. A row of weight k counts as k rows."),
  };
  const std::vector<Option> of_the_run = {
      BindNumber("seed", seed, AtLeast(0),
                 "The random seed. It decides the splits, the initial weights, the order of rows "
                 "and dropout."),
      BindNumber("time-limit", time_limit, Above(0),
                 "The most seconds to train for. Training then stops and keeps its best model. mlp "
                 "shortens its schedule to fit. Auto is no limit."),
      BindFile("checkpoint", checkpoint,
               "Save the state here between epochs. It is for a net or an online learner."),
      BindFile("resume", resume,
               "Resume from a checkpoint. The run reaches the weights that an unbroken one would "
               "have had."),
      BindList(
          "classes", "CLASS,...", classes,
          "All the classes, for an online learner. Some may then first appear late in the data."),
      BindNumber(
          "buffer", buffer, Between(0.01, 1e7),
          "Megabytes of rows that an online learner holds in memory. A longer file is streamed."),
      BindFile("trace", trace,
               "Write the course of training to a CSV file. It has an online learner's weights "
               "after each update, or a net's errors, hidden values and weights after each epoch."),
  };
  Append(options, DeclareRecorded(*this));
  Append(options, of_the_run);
  return options;
}

Settings RecordedOptions(const TrainOptions& options) {
  Settings recorded = ChangedOptions(options, DeclareRecorded);
  recorded.merge(ChangedOptions(options.columns));
  recorded.merge(ChangedOptions(options.text));
  if (!options.read.merge_spellings) recorded["merge-spellings"] = "no";
  return recorded;
}

void InheritFromModel(TrainOptions& options) {
  const ModelInfo& model = options.from->info();
  RefuseIf(model.series.has_value(), "a model of a series cannot be continued; train it anew");
  RefuseIf(!options.from->members().empty(),
           "a joined model cannot go on learning; go on with its members");
  std::vector<std::string> targets = Mapped(model.targets, &TargetInfo::name);
  RefuseIf(!ChangedOptions(options.columns).empty() || !ChangedOptions(options.text).empty() ||
               options.task || !options.scale || !options.classes.empty() ||
               options.settings.contains("initial-weights") ||
               (!options.targets.empty() && options.targets != targets) ||
               (options.learner != TrainOptions().learner && options.learner != model.learner),
           "with --continue, the model settles the learner, the targets and their classes, the "
           "columns and the first weights; leave out the options for those");
  // --outliers and --monotone may be given anew, and --scale may not.
  for (const Option& option : options.Declare()) {
    const bool inherited = option.name == "scale" ||
                           (option.name == "outliers" && !options.keeps_outliers) ||
                           (option.name == "monotone" && options.monotone.empty());
    if (inherited && model.preparation.contains(option.name)) {
      option.set(model.preparation.at(option.name));
    }
  }
  options.learner = model.learner;
  options.targets = std::move(targets);
  const auto weights = std::ranges::find(model.columns, ColumnKind::kWeight, &ColumnInfo::kind);
  if (options.weight.empty() && weights != model.columns.end()) options.weight = weights->name;
  for (const auto& [name, value] : model.settings) {
    if (name != "epochs" && name != "keep-order") options.settings.try_emplace(name, value);
  }
}

}  // namespace lamella
