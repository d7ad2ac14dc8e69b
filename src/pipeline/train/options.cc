// The options of the pipeline's calls.

#include "base/bind.h"
#include "base/fail.h"
#include "base/overloaded.h"
#include "features/encoders/image.h"
#include "lamella/pipeline/learners.h"
#include "lamella/pipeline/train.h"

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
          "The rows that give the score and choose a net's epoch; 0 for none. For mlp, auto gives "
          "each member a fold. For backprop it holds out a tenth, or up to a fifth of a small "
          "table. Both hold out none of fewer than 30 rows. For the others it is none, and after a "
          "fraction all the rows are fitted again, except in a series.",
          set,
          get,
          {ValueKind::kReal}};
}

std::string LearnerChoices() {
  std::string choices;
  for (const std::string& name : LearnerNames()) choices += (choices.empty() ? "" : "|") + name;
  return choices;
}

}  // namespace

Option BindLearners(std::vector<std::string>& learners, std::string help) {
  return BindList("learner", "NAME,...", learners, std::move(help));
}

std::vector<Option> ColumnOptions::Declare() {
  return {
      BindColumns("ignore", ignore, "Columns to leave out."),
      BindColumns("numbers", numbers,
                  "Columns to use as numbers, whatever they look like. Words become gaps."),
      BindColumns("categories", categories,
                  "Columns to use as categories, whatever they look like. In a target, even NA is "
                  "then a class."),
      BindColumns(
          "dates", dates,
          "Columns to use as dates or times, whatever they look like. Other words become gaps."),
      BindColumns("symbols", symbols,
                  "Columns to use as strings in which each place is a category, as in DNA."),
      BindColumns("text", text, "Columns to use as free text, whatever they look like."),
      BindColumns(
          "images", images,
          "Columns with the paths of images, from the table's folder. They are found without "
          "this if the files are there."),
      BindSizes("image-size", "N|WxH", image_size, {1, 2}, kLongestImageSide,
                "The pixels that each image is stretched to. Auto is their usual size, scaled down "
                "to at most 2,304 pixels."),
      BindYesOrNo(
          "colour", colour,
          "Whether images have three channels or one. Auto is yes if a sample has any colour."),
      BindList("slopes", "COLUMN=INPUT,...", slopes,
               "For a net: columns with the target's slope along an input, which may have gaps. "
               "With several "
               "targets, write COLUMN=TARGET:INPUT."),
      BindColumn("window", window,
                 "Make a row of each letter of this column, with its neighbours. Each target has a "
                 "symbol for each letter."),
      BindNumber("window-size", window_size, Between(1, LetterWindow::kWidest),
                 "The letters in that window, an odd number."),
  };
}

std::vector<Option> TrainOptions::Declare() {
  return {
      BindColumns("target", targets, "The column or columns to predict. Only a table needs one."),
      BindText("learner", LearnerChoices(), learner,
               "mlp is the strongest recipe; backprop does just what its options say; svm is a "
               "kernel support vector machine; the others are linear, and the last three of them "
               "learn online."),
      BindChoice("task", task,
                 {{"auto", std::nullopt},
                  {"classification", Task::kClassification},
                  {"regression", Task::kRegression}},
                 "Auto takes words as classes, and whole numbers too if there are at most 20 of "
                 "them or the data is LIBSVM or IDX."),
      BindValidation(validation),
      BindFile("validation-labels", validation_labels,
               "The labels that go with an IDX validation file."),
      BindColumn("group", group, "Rows with the same value here stay on one side of a split."),
      BindColumn("weight", weight, "Row weights: a row of weight k counts as k rows."),
      BindList("class-weight", "balanced|CLASS=X,...", class_weight,
               "Weights for the classes in the loss. balanced gives each the same total."),
      BindChoice("threshold-for", threshold_for,
                 {{"none", std::nullopt},
                  {"f1", Aim::kF1},
                  {"balanced-accuracy", Aim::kBalancedAccuracy},
                  {"accuracy", Aim::kAccuracy}},
                 "Of two classes, give the rarer to rows above the probability that makes this "
                 "score best on the held-out rows."),
      BindChoice(
          "select", select,
          {{"none", std::nullopt},
           {"filter", Select::kFilter},
           {"forward", Select::kForward},
           {"backward", Select::kBackward}},
          "Keep only some columns: by their mutual information with the target, or by adding or "
          "dropping one at a time and trying the learner on folds of the training rows."),
      BindNumber("select-count", select_count, AtLeast(1),
                 "How many columns to keep. Auto is those that help more than chance would."),
      BindNumber("restarts", restarts, Between(1, 1000),
                 "Runs of a net or an online learner, each from a seed of its own."),
      BindChoice("restarts-keep", mixes_restarts, {{"best", false}, {"mix", true}},
                 "Keep the run with the least loss, or predict the mean of them all."),
      BindChoice("scale", scale, {{"auto", true}, {"none", false}},
                 "Whether numeric inputs and targets are scaled."),
      BindChoice(
          "outliers", keeps_outliers, {{"auto", std::nullopt}, {"keep", true}, {"omit", false}},
          "Whether the fit learns from a row with a number that lies far from all the others of "
          "its column. Such a row is always scored. Auto is omit, unless --scale none."),
      BindNumber("seed", seed, AtLeast(0), "Seeds the splits, the weights, the order and dropout."),
      BindNumber("time-limit", time_limit, Above(0),
                 "Seconds after which training stops and keeps its best model. mlp shortens its "
                 "schedule to fit. Auto is no limit."),
      BindFile("checkpoint", checkpoint,
               "Save the state of a net or an online learner here, between epochs."),
      BindFile("resume", resume,
               "Go on from a checkpoint, to the weights that an unbroken run would have had."),
      BindList("classes", "CLASS,...", classes,
               "For an online learner: classes that may come later than the first rows."),
      BindNumber(
          "buffer", buffer, Between(0.01, 1e7),
          "Megabytes of rows that an online learner holds in memory. A longer file is streamed."),
      BindFile("trace", trace,
               "Write a CSV file of an online learner's weights after each change, or of a net's "
               "errors, hidden "
               "values and weights after each epoch."),
  };
}

}  // namespace lamella
