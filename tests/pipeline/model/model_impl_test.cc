// The contract of ModelImpl, for each kind of model.

#include <fmt/core.h>

#include <cmath>

#include "pipeline/forecast/forecaster.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/model/lowered_model.h"
#include "pipeline/model/scorer.h"
#include "support/support.h"

namespace lamella::test {
namespace {

// Two shops' sales over 40 days each.
std::string ShopsCsv() {
  std::string text = "day,shop,price,units\n";
  for (int row = 0; row < 80; ++row) {
    const int price = row * 7 % 5;
    text += fmt::format("{},{},{},{:.3f}\n", row % 40, row < 40 ? "north" : "south", price,
                        20 + 3 * std::sin(row) - price);
  }
  return text;
}

Model ModelOfKind(const std::string& kind, const Table& table) {
  TrainOptions options;
  options.targets = {"units"};
  options.learner = "linear-svm";
  if (kind == "forecaster" || kind == "sequences") options.series.sequence = "shop";
  if (kind == "forecaster") options.series.time = {"day"};
  if (kind == "sequences") {
    options.learner = "elman";
    options.settings = {{"epochs", "2"}, {"hidden", "3"}};
    options.series.label_per = LabelPer::kStep;
  }
  const Model model = Train(table, options).model;
  return kind == "ensemble" ? Model::Join(std::vector{model, model}) : model;
}

class EveryKindOfModel : public testing::TestWithParam<std::string> {
 protected:
  const Table table_ = ReadText(ShopsCsv());
  const Model model_ = ModelOfKind(GetParam(), table_);
  const std::vector<double> predicted_ = model_.Predict(table_).targets[0].values;
};

INSTANTIATE_TEST_SUITE_P(, EveryKindOfModel,
                         testing::Values("single", "ensemble", "forecaster", "sequences"));

TEST_P(EveryKindOfModel, KeepsItsKindAndPredictionsWhenSavedOrCloned) {
  for (const Model& copy :
       {Model::FromBytes(model_.ToBytes()), Model(model_.impl().Clone(nullptr))}) {
    EXPECT_EQ(copy.impl().As<Ensemble>() != nullptr, GetParam() == "ensemble");
    EXPECT_EQ(copy.impl().As<Forecaster>() != nullptr, GetParam() == "forecaster");
    EXPECT_EQ(copy.Predict(table_).targets[0].values, predicted_);
    EXPECT_EQ(copy.ToBytes(), model_.ToBytes());
  }
}

TEST_P(EveryKindOfModel, EditsEachComponentOfACloneAndNoneOfTheOriginal) {
  const auto clone = model_.impl().Clone([](SingleModel& own) { own.info().seed = 77; });
  double shares = 0;
  for (const auto& [component, share] : clone->Components()) {
    EXPECT_EQ(component.info().seed, 77);
    shares += share;
  }
  EXPECT_DOUBLE_EQ(shares, 1);
  EXPECT_NE(model_.impl().Components()[0].model.info().seed, 77);
}

TEST_P(EveryKindOfModel, RequestsTheColumnsThatItNeedsFromAFile) {
  const Folder folder;
  const Control control;
  ThreadPool pool(control);
  const Table read =
      OpenData(model_.impl().RequiredColumns(), folder.Write("shops.csv", ShopsCsv()), {})
          ->ReadAll(pool);
  EXPECT_EQ(model_.Predict(read).targets[0].values, predicted_);
}

TEST_P(EveryKindOfModel, HasAHistoryBeyondTheRowOnlyIfItIsStateful) {
  const auto prepared = model_.impl().Prepare(table_);
  const Sequences::History history = model_.impl().schema().HistoryOf(*prepared, {{45}});
  EXPECT_EQ(history.steps.size(), GetParam() == "sequences" ? 6 : 1);
  EXPECT_EQ(history.steps.indices[history.spans[0].last], 45);
  EXPECT_EQ(model_.impl().IsStateful(), GetParam() == "sequences");
}

TEST_P(EveryKindOfModel, LowersToAProgramWithAStateOnlyIfItsRowsDependOnEachOther) {
  const LoweredModel lowered(model_.impl(), {});
  const bool has_state = !model_.impl().schema().RowsAreIndependent();
  EXPECT_EQ(model_.impl().StateWidth() > 0, has_state);
  EXPECT_EQ(lowered.program.outputs.back().name, has_state ? "next_state" : "prediction");
}

TEST(PredictionScorer, ScoresPredictionsWithOnlyASchema) {
  const Table table = ReadText("x,y\n0,1.5\n0,2.5\n0,5\n");
  const ModelSchema schema{.targets = {{.column = "y", .baseline = {3}}}};
  PredictionScorer scorer(schema);
  scorer.Record(table, Rows::AllOf(table), Predicted{{.values = {1.5, 2.5, 8}}});
  const auto scores =
      std::get<Compared<RegressionScores>>(scorer.Finish(table.source()).targets[0]);
  EXPECT_DOUBLE_EQ(scores.model.rmse, std::sqrt(3.0));
  EXPECT_DOUBLE_EQ(scores.baseline.rmse, std::sqrt(6.5 / 3));
}

// An option that was not saved would take whatever default the loading release has.
TEST(SavedOptions, IncludeEveryOptionThatAPredictionCanDependOn) {
  // These leave out a dropout of 0, which matters only in training.
  const std::vector<std::string> recurrent = {"elman", "gamma", "gru", "lstm"};
  for (const std::string& learner : LearnerNames()) {
    const std::vector<OptionInfo> options = OptionsOfLearner(learner);
    Settings quick;
    if (std::ranges::count(options, "epochs", &OptionInfo::name) > 0) quick = {{"epochs", "1"}};
    const Model trained = Train(Toy(40), ForToy("label", learner, quick)).model;
    const Settings saved = Model::FromBytes(trained.ToBytes()).info().settings;
    for (const OptionInfo& option : options) {
      if (option.name == "dropout" && std::ranges::count(recurrent, learner) > 0) continue;
      EXPECT_TRUE(saved.contains(option.name)) << learner << " --" << option.name;
    }
  }
}

}  // namespace
}  // namespace lamella::test
