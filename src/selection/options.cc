// The options of cross-validation and of a search.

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
          "How many. loo leaves out one row at a time, or one --group. Auto is 5; a search on a "
          "large table tries only enough of them.",
          [&count, number](std::string_view text) {
            count = FoldOptions::kLeaveOneOut;
            if (text != "loo") number.set(text);
          },
          [&count, number] { return count == FoldOptions::kLeaveOneOut ? "loo" : number.get(); },
          {ValueKind::kWhole, {"loo"}}};
}

// A value, or all those of FROM..TOxFACTOR.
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
      "Try each combination of these values, in place of the learners' own ranges. Give it once "
      "for each option. 0.01..100x10 stands for five values, and 64:64 for the list 64,64.",
      set, get};
}

}  // namespace

std::vector<Option> FoldOptions::Declare() {
  return {
      BindFolds(count),
      BindChoice("split", split,
                 {{"auto", std::nullopt},
                  {"stratified", Splitting::kStratified},
                  {"shuffled", Splitting::kShuffled},
                  {"forward", Splitting::kForward}},
                 "stratified spreads each class evenly; forward predicts each fold from the rows "
                 "before it. Auto is stratified, or forward with --order-by."),
      BindColumn("order-by", order_by,
                 "Dates or numbers that put the rows in order for a forward split. Without it, the "
                 "order is the file's."),
  };
}

std::vector<Option> CvOptions::Declare() {
  std::vector<Option> options = folds.Declare();
  Append(options,
         {BindNumber("repeats", repeats, Between(1, 1000), "Deal the folds so many times over."),
          BindMetric(metric,
                     "What several learners are compared by. Auto is rmse or accuracy, or auc with "
                     "a rare class, or what --threshold-for names."),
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
                 "What trials are ranked by. Auto is rmse or log-loss. Without probabilities it is "
                 "accuracy, or auc with a rare class."),
      BindYesOrNo("drop", drops,
                  "Whether a trial that is weak on its first folds is spared the others."),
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
