// The command line of `lamella`: its commands, and the arguments that each of them takes.

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <utility>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"

namespace lamella::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  lamella train penguins.csv --target species -o penguins.lamella
  lamella predict penguins.lamella new.csv --keep id -o predictions.csv
  lamella evaluate penguins.lamella test.csv
  lamella inspect penguins.csv
  lamella cv penguins.csv --target species --learner mlp,svm
  lamella tune penguins.csv --target species --time-limit 30
  lamella report penguins.lamella test.csv -o report.html
  lamella export penguins.lamella --format onnx -o penguins.onnx

Each command has its own --help.)";

constexpr const char* kTrainExamples = R"(Examples:
  lamella train houses.csv --target price --ignore address -o houses.lamella
  lamella train visits.csv --target outcome --group patient --class-weight balanced
  lamella train sales.csv --target units --time date
  lamella train vowels.csv --target speaker --sequence recording --learner gru
  lamella train photos/ --image-size 32 --net small-convolution.net
  lamella train cells.csv --target type --learner svm --cost 10 --probability
  lamella train reviews.csv --target stars --learner linear-svm
  zcat clicks.csv.gz | lamella train - --target clicked --learner logistic --stream
  lamella train readings.csv --learner svm --one-class --nu 0.01)";

constexpr const char* kPredictExamples = R"(Examples:
  lamella predict houses.lamella new.csv --keep id -o predictions.csv
  zcat new.csv.gz | lamella predict houses.lamella - | head)";

constexpr const char* kForecastExamples = R"(Examples:
  lamella train sales.csv --target units --time date --sequence shop --ahead price
  lamella forecast sales.lamella sales.csv --steps 14 -o next.csv)";

constexpr const char* kEvaluateExamples = R"(Examples:
  lamella evaluate houses.lamella test.csv
  lamella evaluate images.lamella test-images.gz --labels test-labels.gz --json)";

constexpr const char* kCvExamples = R"(Examples:
  lamella cv houses.csv --target price --repeats 3 --keep id -o out-of-fold.csv
  lamella cv visits.csv --target outcome --group patient --learner mlp,svm,logistic
  lamella cv sales.csv --target units --order-by date
  lamella cv genes.csv --target tumour --select filter --learner linear-svm --folds loo)";

constexpr const char* kTuneExamples = R"(Examples:
  lamella tune houses.csv --target price --time-limit 120 -o houses.lamella
  lamella tune churn.csv --target left --time-limit 60 --metric auc --log trials.csv
  lamella tune cells.libsvm --learner svm --time-limit 600 \
      --grid cost=0.5..2048x4 --grid gamma=0.001,0.01,0.1)";

constexpr const char* kReportExamples = R"(Examples:
  lamella report houses.lamella test.csv -o houses.html
  lamella report cells.lamella test.csv --surface radius,texture -o cells.html)";

constexpr const char* kExportExamples = R"(Examples:
  lamella export houses.lamella --format onnx -o houses.onnx
  lamella export sensor.lamella --format c --quantize int8 --data test.csv -o sensor.c
  lamella export cells.lamella --format libsvm -o cells.model)";

constexpr const char* kInspectExamples = R"(Examples:
  lamella inspect houses.csv
  lamella inspect houses.lamella --json)";

constexpr const char* kModelHelp = "The model file. By default it is named after the data.";

constexpr const char* kDataHelp =
    "A delimited table, a LIBSVM file or an IDX file, gzipped or not, or a folder of images; - is "
    "standard input.";

// The options that the short --help of train, cv and tune shows, where the command has them.
constexpr auto kCommonOptions = std::to_array<std::string_view>(
    {"-o,--output", "--json",       "-q,--quiet", "--threads",      "--target",   "--learner",
     "--task",      "--validation", "--group",    "--class-weight", "--seed",     "--time-limit",
     "--ignore",    "--categories", "--text",     "--time",         "--sequence", "--preset",
     "--hidden",    "--epochs",     "--kernel",   "--cost",         "--folds",    "--order-by",
     "--repeats",   "--metric",     "--grid"});

void AddJsonFlag(CLI::App& command, Call& call) {
  command.add_flag("--json", call.json, "Print the result as one JSON object.");
}

// Adds the arguments of a command that runs a model on data.
template <class Options>
void AddModelAndData(CLI::App& command, Call& call, Options& options) {
  command.add_option("MODEL", call.model, "A file that train wrote.")->required();
  command.add_option("DATA", call.data, kDataHelp)->required();
  AddOptions(command, "Options", options.Declare());
  AddOptions(command, "Reading", options.read.Declare());
}

CLI::Option* AddOutput(CLI::App& command, Call& call, const std::string& type,
                       const std::string& help) {
  return command.add_option("-o,--output", call.output, help)->type_name(type);
}

// Adds the options of training. An entry in `own` replaces the help of the option of its name,
// and the whole option if it is bound. An entry without help removes the option.
void AddTraining(CLI::App& command, Call& call, const std::vector<Option>& own = {}) {
  command.add_option("DATA", call.data, kDataHelp)->required();
  command.set_help_all_flag("--help-all", "Print the help for every option.");
  AddJsonFlag(command, call);
  std::vector<Option> options = call.train.Declare();
  for (const Option& change : own) {
    Option& option = *std::ranges::find(options, change.name, &Option::name);
    option.help = change.help;
    if (change.set) option = change;
  }
  std::erase_if(options, [](const Option& option) { return option.help.empty(); });
  AddOptions(command, "Training", options);
  AddOptions(command, "Columns", call.train.columns.Declare());
  AddOptions(command, "Text", call.train.text.Declare());
  AddLearnerOptions(command, call.train.settings);
  AddOptions(command, "Reading", call.train.read.Declare());
}

// cv and tune accept --time only so that the library can refuse it with a remedy.
void AddSequences(CLI::App& command, Call& call) {
  Option time = call.train.series.Declare().front();
  time.help = "Not for this command; --order-by puts folds in time order.";
  AddOptions(command, "Sequences", call.train.series.DeclareSequences());
  AddOptions(command, "Sequences", {time});
}

void DeclareTrain(CLI::App& command, Call& call) {
  AddOutput(command, call, "MODEL", kModelHelp);
  AddTraining(command, call);
  AddOptions(command, "Series and sequences", call.train.series.Declare());
  command
      .add_option("--continue", call.model,
                  "A model of an online learner, which continues learning from DATA.")
      ->type_name("MODEL")
      ->group("Training");
}

void DeclareCv(CLI::App& command, Call& call) {
  AddOutput(command, call, "FILE", "Write the out-of-fold predictions here, as CSV.");
  AddOptions(command, "Cross-validation", call.cv.Declare());
  AddSequences(command, call);
  AddTraining(
      command, call,
      {BindLearners(call.learners,
                    "One of train's learners, or several to compare. The default is mlp."),
       {.name = "validation",
        .help = "The fraction of each fold's training rows to hold out, as in train."},
       {.name = "time-limit", .help = "Seconds for all the fits together. Auto is no limit."},
       {"validation-labels"},
       {"checkpoint"},
       {"resume"},
       {"buffer"},
       {"trace"}});
}

void DeclareTune(CLI::App& command, Call& call) {
  AddOutput(command, call, "MODEL", kModelHelp);
  AddOptions(command, "Search", call.tune.Declare());
  AddSequences(command, call);
  AddTraining(
      command, call,
      {BindLearners(call.learners,
                    "The learners to search, from those of train. One gives its best trial, and "
                    "several the best mixture. The default is mlp, svm and a linear model, or "
                    "with --net or --slopes just mlp, or with --sequence gru."),
       {.name = "validation",
        .help = "The test rows, which the search never sees; 0 for none. Auto is a "
                "fifth, up to 10,000. After a fraction, the model is fitted to all the rows."},
       {.name = "time-limit", .help = "Seconds for the search and the final fits; required."},
       {.name = "checkpoint",
        .help = "Keep the trials here. By default they are in MODEL.search until the model is "
                "written. The same search resumes from them."},
       {.name = "resume", .help = "Resume from the trials in a checkpoint."},
       {"buffer"},
       {"trace"}});
}

void DeclareReport(CLI::App& command, Call& call) {
  AddOutput(command, call, "FILE", "The page to write.")->required();
  AddModelAndData(command, call, call.report);
}

void DeclareExport(CLI::App& command, Call& call) {
  command.add_option("MODEL", call.model, "A file that train wrote.")->required();
  AddOutput(command, call, "FILE", "The file to write. Others may go beside it.")->required();
  AddOptions(command, "Options", call.exporting.Declare());
  std::vector<Option> reading = call.exporting.read.Declare();
  std::erase_if(reading, [](const Option& option) { return option.name == "format"; });
  AddOptions(command, "Reading", reading);
}

void DeclarePredict(CLI::App& command, Call& call) {
  AddOutput(command, call, "FILE", "The file to write, instead of standard output.");
  AddModelAndData(command, call, call.predict);
}

void DeclareForecast(CLI::App& command, Call& call) {
  AddOutput(command, call, "FILE", "The file to write, instead of standard output.");
  AddModelAndData(command, call, call.forecast);
}

void DeclareEvaluate(CLI::App& command, Call& call) {
  AddJsonFlag(command, call);
  AddModelAndData(command, call, call.evaluate);
}

void DeclareInspect(CLI::App& command, Call& call) {
  command.add_option("FILE", call.data, "Data, or a model.")->required();
  AddJsonFlag(command, call);
  AddOptions(command, "Columns", call.train.columns.Declare());
  AddOptions(command, "Reading", call.train.read.Declare());
}

struct Command {
  const char* name;
  const char* purpose;
  const char* examples;
  void (*declare)(CLI::App& command, Call& call);
  void (*run)(const Call& call);
};

constexpr auto kCommands = std::to_array<Command>({
    {"train", "Fit a model and save it", kTrainExamples, DeclareTrain, RunTrain},
    {"predict", "Write a prediction for each row, as CSV", kPredictExamples, DeclarePredict,
     RunPredict},
    {"forecast", "Forecast a time series, as CSV", kForecastExamples, DeclareForecast, RunForecast},
    {"evaluate", "Score a model on labelled rows", kEvaluateExamples, DeclareEvaluate, RunEvaluate},
    {"inspect", "Show how data is read, or what a model holds", kInspectExamples, DeclareInspect,
     RunInspect},
    {"cv", "Cross-validate a learner, or compare several", kCvExamples, DeclareCv, RunCv},
    {"tune", "Search hyperparameters within a time limit", kTuneExamples, DeclareTune, RunTune},
    {"report", "Write an HTML page on how a model does, and why", kReportExamples, DeclareReport,
     RunReport},
    {"export", "Write a model as ONNX, as C or for LIBSVM", kExportExamples, DeclareExport,
     RunExport},
});

void Declare(const Command& own, CLI::App& command, Call& call) {
  command.add_flag("-q,--quiet", call.quiet, "Show no progress, notes or warnings.");
  AddOptions(command, "Options", call.control.Declare());
  own.declare(command, call);
}

// Only the command that is named gets its options, since declaring all would take milliseconds.
void AddCommand(const Command& own, CLI::App& app, Call& call) {
  CLI::App& command = *app.add_subcommand(own.name, own.purpose);
  command.group("Commands")->footer(own.examples);
  command.preparse_callback([&](std::size_t /*words*/) { Declare(own, command, call); });
  command.callback([&] {
    RefuseLeftovers(app);
    RefuseLeftovers(command);
    if (const auto net = call.train.settings.find("net"); net != call.train.settings.end()) {
      call.net = std::exchange(net->second, Blueprint::TextOf(net->second));
    }
    own.run(call);
  });
}

std::string Help(const CLI::App& app, const Call& call) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  if (command.get_help_all_ptr() == nullptr) return FullHelp(command);
  if (command.count("--learner") == 0) return ShortHelp(command, kCommonOptions);
  return LearnerHelp(command, call.Learners(), call.train.settings);
}

}  // namespace

void RunProgram(int argc, char** argv, const Control& control) {
  Call call{.control = control};
  bool manual = false;
  std::string shell;
  CLI::App app("Trains neural nets and SVMs on the files that you already have.", "lamella");
  app.set_help_flag("-h,--help", "Print this help.");
  app.allow_extras()->footer(kExamples)->require_subcommand(0, 1);
  const auto version = [] {
    return fmt::format("lamella {} ({} kernels)\n", Version(), InstructionSet());
  };
  app.set_version_flag("--version", version, "Print the version.");
  for (const Command& own : kCommands) AddCommand(own, app, call);
  app.add_flag("--manual", manual, "Print the manual page.");
  app.add_option("--completion", shell, "Print the completions for a shell.")
      ->type_name("bash|zsh|fish");
  // LIBSVM's programs are only listed in the help. main.cc runs them without CLI11.
  for (const LibsvmProgram& program : LibsvmPrograms()) {
    app.add_subcommand(program.name, program.purpose)->group("In place of LIBSVM");
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& text) {
    return PrintResult(text.what());
  } catch (const CLI::CallForHelp&) {
    return PrintResult(Help(app, call));
  } catch (const CLI::CallForAllHelp&) {
    return PrintResult(FullHelp(*app.get_subcommands()[0]));
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    throw UsageError(fmt::format("{}; see lamella {}--help", error.what(),
                                 commands.empty() ? "" : commands[0]->get_name() + " "));
  }
  RefuseLeftovers(app);
  if (!app.get_subcommands().empty()) return;
  if (!manual && shell.empty()) {
    throw UsageError(
        "name a command: train, predict, forecast, evaluate, inspect, cv, tune, report or export; "
        "see lamella --help");
  }
  for (const Command& own : kCommands) Declare(own, *app.get_subcommand(own.name), call);
  PrintResult(manual ? ManualPage(app) : Completions(app, shell));
}

}  // namespace lamella::cli
