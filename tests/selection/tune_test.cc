// A grid is walked the same on any machine, so most of these use one, with time to spare.

#include <array>
#include <cmath>
#include <set>

#include "base/random.h"
#include "pipeline/model/registry.h"
#include "pipeline/train/trainer.h"
#include "selection/sampler.h"
#include "support/support.h"

namespace lamella::test {
namespace {

TrainOptions Ample(const std::string& target) {
  TrainOptions options = ForToy(target, "mlp");
  options.time_limit = 1e6;
  return options;
}

const TuneOptions kSvmGrid = {
    .learners = {"svm"},
    .grid = {{"cost", {"100", "0.01", "1"}}, {"gamma", {"0.01", "0.3", "300"}}}};

const Trial& Chosen(const Tuned& tuned) {
  return *std::ranges::max_element(tuned.search.trials, {}, &Trial::share);
}

TEST(Search, ACellScoresAsItDoesInCrossValidation) {
  const Table table = Toy(150);
  TrainOptions training = Ample("amount");
  training.validation = 0.0;
  TuneOptions options = kSvmGrid;
  options.drops = false;
  const Tuned tuned = Tune(table, training, options);
  ASSERT_EQ(tuned.search.trials.size(), 9);
  for (const Trial& trial : tuned.search.trials) {
    double mean = 0;
    const CrossValidated validated =
        CrossValidate(table, std::array{ForToy("amount", "svm", trial.settings)});
    for (const Evaluation& fold : validated.contenders[0].folds) mean += NumbersOf(fold).rmse / 5;
    EXPECT_NEAR(*trial.score, mean, 0.01 * mean);
    EXPECT_GE(*trial.score, *Chosen(tuned).score);
  }
  EXPECT_EQ(tuned.model.Predict(table).targets[0].values,
            Train(table, ForToy("amount", "svm", Chosen(tuned).settings))
                .model.Predict(table)
                .targets[0]
                .values);
}

TEST(Search, WeakCellsArePrunedAndTheResultIsTheSameForAnyThreads) {
  const Tuned tuned = Tune(Toy(200), Ample("amount"), kSvmGrid, {.threads = 1});
  EXPECT_EQ(std::ranges::count(tuned.search.trials, 1, &Trial::folds), 4);
  EXPECT_EQ(std::ranges::count(tuned.search.trials, 5, &Trial::folds), 4);
  EXPECT_EQ(Chosen(tuned).settings.at("cost"), "100");
  EXPECT_EQ(Tune(Toy(200), Ample("amount"), kSvmGrid, {.threads = 3}).model.ToBytes(),
            tuned.model.ToBytes());
}

TEST(Search, AWarmStartReachesTheSameOptimumInFewerSteps) {
  const Table table = Haystack(700, 4, 3);
  for (const char* target : {"label", "amount"}) {
    const Control control;
    const TrainPlan plan(ForToy(target, "svm"));
    RunContext context(control, std::nullopt);
    const Dataset data = Dataset::Load(plan, table, context.diagnostics);
    const Split all;
    const Trainer trainer(plan, context, data, all);
    const auto warm_start = plan.learner().As<WarmStartable>()->NewWarmStart();
    std::array<std::size_t, 2> steps{};
    for (const char* cost : {"0.5", "0.7", "1", "1.4", "2", "2.8"}) {
      const auto learner = MakeLearner("svm", {{"cost", cost}}, nullptr);
      const auto cold = trainer.Fit({.learner = learner.get()});
      const auto warm = trainer.Fit({.learner = learner.get(), .warm_start = warm_start.get()});
      EXPECT_NEAR(FactOf<double>(Model(warm.model), "objective") /
                      FactOf<double>(Model(cold.model), "objective"),
                  1, 1e-5);
      steps[0] += cold.report.steps[0];
      steps[1] += warm.report.steps[0];
    }
    EXPECT_LT(steps[1], steps[0]);
  }
}

TEST(Search, TheFinalScoreOfNoiseIsChance) {
  TrainOptions training = Ample("label");
  training.validation = 0.5;
  training.select = Select::kFilter;
  training.select_count = 10;
  const Tuned tuned = Tune(Haystack(160, 1000, 0), training, kSvmGrid);
  EXPECT_EQ(tuned.search.rows, 80);
  EXPECT_EQ(tuned.model.info().training_rows, 160);
  EXPECT_NEAR(ClassesOf(*tuned.validation).accuracy, 0.5, 0.14);
}

TEST(Search, TheRowsThatGiveTheScoreChooseNothing) {
  const auto with_last_fifth = [](double shift) {
    const Table toy = Toy(100);
    Table table;
    for (const char* name : {"a", "b", "colour", "label"}) table.Add(*toy.Find(name));
    std::vector<double> amount(100);
    for (std::size_t row = 0; row < 100; ++row) {
      amount[row] =
          std::get<NumberColumn>(toy.Find("amount")->cells).values[row] + (row < 80 ? 0 : shift);
    }
    table.Add("amount", amount);
    TuneOptions options = kSvmGrid;
    options.folds.split = Splitting::kForward;
    return Tune(table, Ample("amount"), options);
  };
  const Tuned plain = with_last_fifth(0);
  const Tuned shifted = with_last_fifth(1000);
  EXPECT_EQ(plain.search.score, shifted.search.score);
  EXPECT_NEAR(NumbersOf(*shifted.validation).rmse, 1000, 2);
}

TEST(Search, SeveralFamiliesMakeOneWeightedModel) {
  const Table table = Haystack(200, 6, 3);
  TrainOptions training = Ample("label");
  training.threshold_for = Aim::kF1;
  // One is too sure and the other not sure enough, so a mixture beats both.
  training.settings = {{"penalty", "l2"}, {"gamma", "0.01"}};
  const Tuned tuned =
      Tune(table, training, {.learners = {"svm", "logistic"}, .grid = {{"cost", {"0.3", "1000"}}}});
  const Model model = Model::FromBytes(tuned.model.ToBytes());
  ASSERT_GT(model.members().size(), 1);
  for (const Trial& trial : tuned.search.trials) EXPECT_LT(*tuned.search.score, *trial.score);
  double mean = 0;
  for (std::size_t i = 0; const Model& member : model.members()) {
    mean += model.shares()[i++] * member.Predict(table).targets[0].probabilities[0];
  }
  EXPECT_NEAR(model.Predict(table).targets[0].probabilities[0], mean, 1e-6);
  EXPECT_EQ(model.info().targets[0].threshold->probability,
            tuned.model.info().targets[0].threshold->probability);
}

TEST(Search, ATrialThatFailsCostsOnlyItself) {
  TrainOptions training = Ample("amount");
  training.settings = {{"optimizer", "sgd"}, {"epochs", "5"}};
  TuneOptions options{.learners = {"backprop"}, .grid = {{"learning-rate", {"1e9", "0.05"}}}};
  const Tuned tuned = Tune(Toy(100), training, options);
  EXPECT_THAT(tuned.search.trials[0].fault, HasSubstr("diverged"));
  EXPECT_EQ(tuned.search.trials[1].share, 1);
  options.grid[0].values.pop_back();
  EXPECT_THAT(MessageOf([&] { return Tune(Toy(100), training, options); }), HasSubstr("diverged"));
}

TEST(Search, ResumesAfterItIsCancelled) {
  const Folder folder;
  const Table table = Toy(200);
  TrainOptions training = Ample("amount");
  const TuneOptions options{.learners = {"linear-svm"},
                            .grid = {{"cost", {"0.001", "0.01", "0.1", "1", "10", "100"}}}};
  int polls = 0;
  const Tuned whole =
      Tune(table, training, options, {.threads = 1, .should_stop = [&] { return ++polls < 0; }});

  training.checkpoint = (folder.path() / "search").string();
  const Tuned cut =
      Tune(table, training, options,
           {.threads = 1, .should_stop = [left = polls / 2]() mutable { return --left < 0; }});
  EXPECT_TRUE(cut.interrupted);
  EXPECT_EQ(cut.model.Predict(table).targets[0].values.size(), 200);

  training.resume = training.checkpoint;
  const Tuned resumed = Tune(table, training, options);
  EXPECT_EQ(resumed.model.ToBytes(), whole.model.ToBytes());
  EXPECT_EQ(resumed.search.trials[0].seconds,
            cut.search.trials[0].seconds);  // so it did not run again
  EXPECT_THAT(MessageOf([&] { return Tune(Toy(200, 1), training, options); }),
              HasSubstr("not of this search"));
}

// How far it gets depends on the machine, and nothing here does.
TEST(Search, OverRangesBeginsWithEachFamilysDefaults) {
  TrainOptions training = Ample("label");
  training.time_limit = 1.5;
  training.settings = {{"epochs", "3"}, {"hidden", "8"}};
  const Tuned tuned = Tune(Toy(100), training, {}, {.threads = 2});
  double shares = 0;
  for (std::size_t i = 0; const Trial& trial : tuned.search.trials) {
    if (i < 3) {
      EXPECT_EQ(trial.learner, (std::array{"mlp", "svm", "logistic"}.at(i)));
    }
    EXPECT_EQ(trial.settings.empty(), i++ < 3);
    EXPECT_FALSE(trial.settings.contains("hidden"));
    shares += trial.share;
  }
  EXPECT_NEAR(shares, 1, 1e-9);
  EXPECT_EQ(tuned.validation->rows, 20);
}

TEST(Search, EveryLearnerTakesWhatItsRangesPropose) {
  for (const std::string& learner : LearnerNames()) {
    const Settings brief = learner == "mlp" ? Settings{{"members", "1"}, {"epochs", "2"}}
                           : HasOption(learner, {}, "epochs") ? Settings{{"epochs", "20"}}
                                                              : Settings();
    const Settings defaults = Train(Toy(40), ForToy("label", learner, brief)).model.info().settings;
    const Family family({.learner = learner});
    Random random(0, Purpose::kSearch);
    const SettingsSampler sampler(family, defaults);
    std::set<Settings> distinct;
    const auto check = [&](const std::vector<Settings>& steps) {
      for (const Settings& settings : steps) {
        EXPECT_NO_THROW(MakeLearner(learner, settings, nullptr)) << learner;
      }
      distinct.insert(steps[0]);
      return steps[0];
    };
    for (std::size_t i = 0; i < 10; ++i) {
      const Settings varied = check(sampler.VaryOne(i % sampler.dimensions(), 10));
      EXPECT_FALSE(varied.empty()) << learner;
      check(
          sampler.Mutate(check(sampler.Crossover(varied, check(sampler.Sample(random)))), random));
    }
    EXPECT_GT(distinct.size(), 10) << learner;
  }
}

}  // namespace
}  // namespace lamella::test
