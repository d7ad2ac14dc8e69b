// Declares the options of cross-validation and of a search, with their ranges and their help.

#include <algorithm>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "lamella/selection/cross_validate.h"
#include "lamella/selection/tune.h"
#include "pipeline/model/registry.h"
#include "pipeline/model/selection_metric.h"

namespace lamella {
namespace {

Option BindFolds(std::optional<std::int64_t>& count) {
  const Option number = BindNumber("folds", count, AtLeast(2), "");
  return {"folds",
          "N|loo",
          "The number of folds. loo leaves out one row, or one --group, at a time. Auto is 5; a "
          "search on a large table uses only as many of them as it needs.",
          [&count, number](std::string_view text) {
            count = FoldOptions::kLeaveOneOut;
            if (text != "loo") number.set(text);
          },
          [&count, number] { return count == FoldOptions::kLeaveOneOut ? "loo" : number.get(); },
          {ValueKind::kWhole, {"loo"}}};
}

// Parses one item of --grid, which is a single value or the geometric series FROM..TOxFACTOR.
std::vector<std::string> ValuesIn(std::string text) {
  constexpr std::size_t kMostSteps = 1000;
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos) {
    std::ranges::replace(text, ':', ',');
    return {text};
  }
  const std::size_t times = text.find('x', dots);
  if (times == std::string::npos) {
    Fail<UsageError>("--grid takes a range as FROM..TOxFACTOR, such as 0.01..100x10, not {}",
                     Quoted(text));
  }
  const double from = ParseReal("grid", text.substr(0, dots), Above(0));
  const double to = ParseReal("grid", text.substr(dots + 2, times - dots - 2), AtLeast(from));
  const double factor = ParseReal("grid", text.substr(times + 1), Above(1));
  std::vector<std::string> values;
  double value = from;
  while (value <= to * (1 + 1e-6)) {
    if (values.size() == kMostSteps) {
      Fail<UsageError>("the range {} has over {} steps", Quoted(text), kMostSteps);
    }
    values.push_back(fmt::format("{:.12g}", value));
    value *= factor;
  }
  return values;
}

Option BindGrid(std::vector<TuneOptions::Axis>& grid) {
  const auto set = [&grid](std::string_view text) {
    grid.clear();
    for (const std::string& item : SplitList(text)) {
      const std::size_t equals = item.find('=');
      if (equals != std::string::npos) grid.push_back({item.substr(0, equals)});
      if (grid.empty()) {
        Fail<UsageError>("--grid takes OPTION=VALUE,..., such as cost=1,10,100, not {}",
                         Quoted(text));
      }
      Append(grid.back().values, ValuesIn(item.substr(equals + 1)));
    }
  };
  const auto get = [&grid] {
    std::vector<std::string> items;
    for (const auto& [option, values] : grid) {
      for (const std::string& value : values) {
        items.push_back(&value == values.data() ? fmt::format("{}={}", option, value) : value);
      }
    }
    return JoinList(items);
  };
  return {
      "grid", "OPTION=VALUE,...",
      "Try every combination of these values. The grid replaces the learners' own ranges. Give it "
      "once for each option. 0.01..100x10 stands for five values, and 64:64 for the list 64,64.",
      set, get};
}

}  // namespace

std::vector<Option> FoldOptions::Declare() {
  return {
      BindFolds(count),
      BindChoice(
          "split", split,
          {{"auto", std::nullopt},
           {"stratified", Splitting::kStratified},
           {"shuffled", Splitting::kShuffled},
           {"forward", Splitting::kForward}},
          "How rows are divided into folds. stratified spreads each class evenly; forward predicts "
          "each fold from the rows before it. Auto is stratified, or forward with --order-by."),
      BindColumn("order-by", order_by,
                 "The column of times for a forward split. It has dates or numbers. Without it, "
                 "the order is the file's."),
  };
}

std::vector<Option> CvOptions::Declare() {
  std::vector<Option> options = folds.Declare();
  Append(options,
         {BindNumber("repeats", repeats, Between(1, 1000),
                     "Repeat with this many different random splits."),
          BindMetric(metric,
                     "The metric that compares several learners. Auto is rmse or accuracy, or auc "
                     "with a rare class, or the metric that suits --loss, --distribution, --costs "
                     "or --threshold-for."),
          BindColumns("keep", keep, "Columns to copy into the output, such as an id."),
          BindFlag(
              "verbatim", verbatim,
              "Do not put an apostrophe before text that a spreadsheet would run as a formula.")});
  return options;
}

std::vector<Option> TuneOptions::Declare() {
  std::vector<Option> options = {
      BindGrid(grid),
      BindMetric(metric,
                 "The metric that ranks the trials. Auto is rmse or log-loss. Without "
                 "probabilities it is accuracy, or auc with a rare class. --loss, --distribution "
                 "and --costs bring their own."),
      BindYesOrNo("drop", drops,
                  "Whether to prune weak trials. A trial that does poorly on its first folds then "
                  "skips the others."),
      BindFile("log", log, "Keep a CSV file of the trials up to date here."),
  };
  Append(options, folds.Declare());
  return options;
}

std::vector<TrainOptions> ForEachLearner(const TrainOptions& options,
                                         std::span<const std::string> learners) {
  std::vector<TrainOptions> each;
  Settings unused = options.settings;
  for (const std::string& learner : learners) {
    TrainOptions& own = each.emplace_back(options);
    own.learner = learner;
    if (learners.size() == 1) return each;
    std::erase_if(own.settings, [&](const auto& setting) {
      return !HasOption(learner, options.settings, setting.first);
    });
    for (const auto& setting : own.settings) unused.erase(setting.first);
    if (!MakeLearner(learner, own.settings, nullptr)->traits().convex) continue;
    own.restarts = 1;
    own.mixes_restarts = false;
  }
  if (!unused.empty()) {
    Fail<UsageError>("none of {} has the option {}", QuotedList(learners),
                     Quoted(unused.begin()->first));
  }
  return each;
}

}  // namespace lamella
