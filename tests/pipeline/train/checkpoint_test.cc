// A run that is stopped and resumed ends with the bytes of one that was not.

#include <fmt/core.h>

#include "pipeline/train/checkpoints.h"
#include "support/support.h"

namespace lamella::test {
namespace {

struct Case {
  std::string learner;
  Settings settings;
  std::optional<double> validation;
  double buffer = 16;
};

void PrintTo(const Case& own, std::ostream* out) { *out << own.learner; }

class Resumed : public testing::TestWithParam<Case> {
 protected:
  Resumed() {
    const Table toy = Toy(GetParam().buffer < 1 ? 30'000 : 400);
    const auto a = CellsOf(toy, "a");
    const auto colour = CellsOf(toy, "colour");
    const auto label = CellsOf(toy, "label");
    std::string text = "a,colour,label\n";
    for (std::size_t row = 0; row < toy.rows(); ++row) {
      text += fmt::format("{},{},{}\n", a[row], colour[row], label[row]);
    }
    folder_.Write("data", text);
  }

  [[nodiscard]] std::string file() const { return folder_.path() / "checkpoint"; }

  Trained Run(TrainOptions options, int epochs, const Control& control = {}) const {
    const Case& own = GetParam();
    options.targets = {"label"};
    options.learner = own.learner;
    options.settings = own.settings;
    if (epochs > 0) options.settings["epochs"] = std::to_string(epochs);
    if (own.validation) options.validation = *own.validation;
    options.buffer = own.buffer;
    return Train(folder_.path() / "data", options, control);
  }

 private:
  Folder folder_;
};

TEST_P(Resumed, AfterFiveEpochsOfTenIsTheUnbrokenRun) {
  Run({.checkpoint = file()}, 5);
  if (GetParam().learner == "mlp" && !GetParam().settings.contains("schedule")) {
    EXPECT_THAT(MessageOf([&] { return Run({.resume = file()}, 10); }), HasSubstr("5 epochs"));
    return;
  }
  int first = -1;
  const Control watch{.on_progress = [&](const Progress& progress) {
    if (first < 0 && progress.epochs > 0) first = progress.epoch;
  }};
  const Trained unbroken = Run({}, 10);
  const Trained resumed = Run({.checkpoint = file(), .resume = file()}, 10, watch);
  EXPECT_GE(first, 5) << "it began again";
  EXPECT_TRUE(resumed.model.ToBytes() == unbroken.model.ToBytes());
  EXPECT_EQ(resumed.fit.epochs, 10);
  if (unbroken.progressive) {
    EXPECT_EQ(ClassesOf(*resumed.progressive).accuracy, ClassesOf(*unbroken.progressive).accuracy);
  }
  EXPECT_TRUE(Run({.resume = file()}, 10).model.ToBytes() == unbroken.model.ToBytes());
}

TEST_P(Resumed, AfterCtrlCOrATimeLimitIsTheUnbrokenRun) {
  const int epochs = GetParam().learner == "winnow" ? 0 : 8;  // its default has a pocket
  const std::string unbroken = Run({}, epochs).model.ToBytes();
  int done = 0;
  const Control control{.on_progress = [&](const Progress& progress) { done = progress.epoch; },
                        .should_stop = [&] { return done >= 3; }};
  EXPECT_EQ(Run({.checkpoint = file()}, epochs, control).fit.stop, StopReason::kInterrupted);
  EXPECT_EQ(Run({.time_limit = 1e-9, .checkpoint = file(), .resume = file()}, epochs).fit.stop,
            StopReason::kTimeLimit);
  EXPECT_TRUE(Run({.resume = file()}, epochs, {.threads = 3}).model.ToBytes() == unbroken);
}

INSTANTIATE_TEST_SUITE_P(
    Learners, Resumed,
    testing::Values(Case{"mlp", {{"members", "4"}, {"hidden", "32,32"}, {"precision", "bf16"}}},
                    Case{"mlp", {{"members", "4"}, {"hidden", "8"}, {"schedule", "constant"}}},
                    Case{"backprop", {{"hidden", "8"}, {"dropout", "0.3"}}},
                    Case{"backprop", {{"optimizer", "sgd"}, {"momentum", "0.9"}}, 0.0},
                    Case{"perceptron"}, Case{"winnow", {{"negations", "true"}}},
                    Case{"lms", {{"batch", "7"}}, 0.2},
                    Case{"logistic", {{"stream", "true"}}, std::nullopt, 0.01}));

TEST(Checkpoint, KnowsItsContinuedModelAndAFailedSaveDoesNotEndTheRun) {
  const Folder folder;
  const std::filesystem::path inner = folder.path() / "inner";
  std::filesystem::create_directory(inner);
  TrainOptions options{.targets = {"label"}, .learner = "lms", .settings = {{"epochs", "3"}}};
  options.from = Train(Toy(50, 1), options).model;
  options.checkpoint = inner / "checkpoint";
  const std::string bytes = Train(Toy(50), options).model.ToBytes();
  EXPECT_THAT(MessageOf([&] {
                return Train(Toy(50), {.targets = {"label"}, .resume = options.checkpoint});
              }),
              HasSubstr("--continue"));
  const Trained trained =
      Train(Toy(50), options,
            {.on_progress = [&](const Progress&) { std::filesystem::remove_all(inner); }});
  EXPECT_TRUE(trained.model.ToBytes() == bytes);
  EXPECT_THAT(trained.notes, Contains(HasSubstr("a checkpoint failed")));
}

TEST(Checkpoint, ResumesOnlyItsOwnRunAndReplacesOnlyItsOwnKind) {
  const Folder folder;
  const std::string file = folder.path() / "checkpoint";
  TrainOptions options = ForToy("label", "backprop", {{"hidden", "4"}, {"epochs", "2"}});
  options.seed = 7;
  options.checkpoint = file;
  const Model model = Train(Toy(100), options).model;
  TrainOptions bare = ForToy("label", "mlp");
  bare.resume = file;
  EXPECT_TRUE(Train(Toy(100), bare).model.ToBytes() == model.ToBytes());
  EXPECT_THAT(MessageOf([&] { return Train(Toy(100, 1), bare); }), HasSubstr("other rows"));
  bare.settings = {{"hidden", "5"}};
  EXPECT_THAT(MessageOf<UsageError>([&] { return Train(Toy(100), bare); }),
              HasSubstr("--hidden 4"));
  EXPECT_THAT(MessageOf([&] { return Model::Load(file); }), HasSubstr("--resume"));

  model.Save(file);
  EXPECT_THAT(MessageOf([&] { return Train(Toy(100), bare); }), HasSubstr("not a checkpoint"));
  EXPECT_THROW(Train(Toy(100), options), UsageError);
  EXPECT_TRUE(ReadFile(file) == model.ToBytes());
}

TEST(Checkpoint, OfAnEarlierLayoutIsRefusedButMayBeReplaced) {
  const Folder folder;
  TrainOptions options = ForToy("label", "backprop", {{"hidden", "4"}, {"epochs", "2"}});
  options.checkpoint = folder.path() / "checkpoint";
  Train(Toy(100), options);
  Safetensors old = ReadCheckpoint(options.checkpoint);
  old.metadata["format"] = kCheckpointPrefix;
  folder.Write("checkpoint", Serialize(old));

  TrainOptions resumed = options;
  resumed.resume = options.checkpoint;
  EXPECT_THAT(MessageOf([&] { return Train(Toy(100), resumed); }), HasSubstr("another layout"));
  EXPECT_THAT(MessageOf([&] { return Model::Load(options.checkpoint); }), HasSubstr("--resume"));
  Train(Toy(100), options);
  EXPECT_NO_THROW(Train(Toy(100), resumed));
}

}  // namespace
}  // namespace lamella::test
