#include "cli/program.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/libsvm.h"
#include "cli/manual.h"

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

// Holds the parser, and the options that it fills in for whichever command is named.
class Program {
 public:
  explicit Program(const Control& control) {
    call_.control = control;
    app_.set_help_flag("-h,--help", "Print this help.");
    app_.allow_extras()->footer(kExamples)->require_subcommand(0, 1);
    app_.set_version_flag(
            "--version",
            [] { return fmt::format("lamella {} ({} kernels)", Version(), InstructionSet()); })
        ->description("Print the version.");
    AddCommand("train", "Fit a model and save it", kTrainExamples, &Program::DeclareTrain,
               [this] { RunTrain(call_, train_); });
    AddCommand("predict", "Write a prediction for each row, as CSV", kPredictExamples,
               &Program::DeclarePredict, [this] { RunPredict(call_, predict_); });
    AddCommand("forecast", "Forecast a time series, as CSV", kForecastExamples,
               &Program::DeclareForecast, [this] { RunForecast(call_, forecast_); });
    AddCommand("evaluate", "Score a model on labelled rows", kEvaluateExamples,
               &Program::DeclareEvaluate, [this] { RunEvaluate(call_, evaluate_); });
    AddCommand("inspect", "Show how data is read, or what a model holds", kInspectExamples,
               &Program::DeclareInspect,
               [this] { RunInspect(call_, train_.columns, train_.read); });
    AddCommand("cv", "Cross-validate a learner, or compare several", kCvExamples,
               &Program::DeclareCv, [this] { RunCv(call_, train_, cv_); });
    AddCommand("tune", "Search hyperparameters within a time limit", kTuneExamples,
               &Program::DeclareTune, [this] { RunTune(call_, train_, tune_); });
    AddCommand("report", "Write an HTML page on how a model does, and why", kReportExamples,
               &Program::DeclareReport, [this] { RunReport(call_, report_); });
    AddCommand("export", "Write a model as ONNX, as C or for LIBSVM", kExportExamples,
               &Program::DeclareExport, [this] { RunExport(call_, export_); });
    app_.add_flag("--manual", manual_, "Print the manual page.");
    app_.add_option("--completion", shell_, "Print the completions for a shell.")
        ->type_name("bash|zsh|fish");
    // LIBSVM's programs are only listed in the help. main.cc runs them without CLI11.
    for (const LibsvmProgram& program : LibsvmPrograms()) {
      app_.add_subcommand(program.name, program.purpose)->group("In place of LIBSVM");
    }
  }

  void Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
      return PrintResult(fmt::format("{}\n", version.what()));
    } catch (const CLI::CallForHelp&) {
      return PrintResult(Help());
    } catch (const CLI::CallForAllHelp&) {
      return PrintResult(FullHelp(*app_.get_subcommands()[0]));
    } catch (const CLI::ParseError& error) {
      const auto commands = app_.get_subcommands();
      throw UsageError(fmt::format("{}; see lamella {}--help", error.what(),
                                   commands.empty() ? "" : commands[0]->get_name() + " "));
    }
    RefuseLeftovers(app_);
    if (app_.get_subcommands().empty() && (manual_ || !shell_.empty())) {
      for (const std::function<void()>& declare : declarations_) declare();
      return PrintResult(manual_ ? ManualPage(app_) : Completions(app_, shell_));
    }
    if (app_.get_subcommands().empty()) {
      throw UsageError(
          "name a command: train, predict, forecast, evaluate, inspect, cv, tune, report or "
          "export; see lamella --help");
    }
  }

 private:
  [[nodiscard]] std::string Help() const {
    const CLI::App& command = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands()[0];
    if (command.get_help_all_ptr() == nullptr) return FullHelp(command);
    if (command.count("--learner") == 0) return ShortHelp(command, kCommonOptions);
    return LearnerHelp(command, Learners(call_, train_), train_.settings);
  }

  // Only the command that is named gets its options, since declaring all would take milliseconds.
  void AddCommand(const std::string& name, const std::string& help, const char* examples,
                  void (Program::*declare)(CLI::App&), const std::function<void()>& run) {
    CLI::App& command = *app_.add_subcommand(name, help)->group("Commands")->footer(examples);
    declarations_.emplace_back([this, &command, declare] {
      command.add_flag("-q,--quiet", call_.quiet, "Show no progress, notes or warnings.");
      AddOptions(command, "Options", call_.control.Declare());
      (this->*declare)(command);
    });
    command.preparse_callback([own = declarations_.back()](std::size_t /*words*/) { own(); });
    command.callback([this, &command, run] {
      RefuseLeftovers(app_);
      RefuseLeftovers(command);
      if (const auto net = train_.settings.find("net"); net != train_.settings.end()) {
        call_.net = std::exchange(net->second, Blueprint::TextOf(net->second));
      }
      run();
    });
  }

  void AddJsonFlag(CLI::App& command) {
    command.add_flag("--json", call_.json, "Print the result as one JSON object.");
  }

  void AddModelAndData(CLI::App& command) {
    command.add_option("MODEL", call_.model, "A file that train wrote.")->required();
    command.add_option("DATA", call_.data, kDataHelp)->required();
  }

  static CLI::Option* AddOutput(CLI::App& command, std::string& path, const std::string& type,
                                const std::string& help) {
    return command.add_option("-o,--output", path, help)->type_name(type);
  }

  // Adds the options of training. An entry in `own` replaces the help of the option of its name,
  // and the whole option if it is bound. An entry without help removes the option.
  void AddTraining(CLI::App& command, const std::vector<Option>& own = {}) {
    command.add_option("DATA", call_.data, kDataHelp)->required();
    command.set_help_all_flag("--help-all", "Print the help for every option.");
    AddJsonFlag(command);
    std::vector<Option> options = train_.Declare();
    for (const Option& change : own) {
      Option& option = *std::ranges::find(options, change.name, &Option::name);
      option.help = change.help;
      if (change.set) option = change;
    }
    std::erase_if(options, [](const Option& option) { return option.help.empty(); });
    AddOptions(command, "Training", options);
    AddOptions(command, "Columns", train_.columns.Declare());
    AddOptions(command, "Text", train_.text.Declare());
    AddLearnerOptions(command, train_.settings);
    AddOptions(command, "Reading", train_.read.Declare());
  }

  // cv and tune accept --time only so that the library can refuse it with a remedy.
  void AddSequences(CLI::App& command) {
    Option time = train_.series.Declare().front();
    time.help = "Not for this command; --order-by puts folds in time order.";
    AddOptions(command, "Sequences", train_.series.DeclareSequences());
    AddOptions(command, "Sequences", {time});
  }

  void DeclareTrain(CLI::App& command) {
    AddOutput(command, call_.output, "MODEL",
              "The model file. By default it is named after the data.");
    AddTraining(command);
    AddOptions(command, "Series and sequences", train_.series.Declare());
    command
        .add_option("--continue", call_.model,
                    "A model of an online learner, which continues learning from DATA.")
        ->type_name("MODEL")
        ->group("Training");
  }

  void DeclareCv(CLI::App& command) {
    AddOutput(command, call_.output, "FILE", "Write the out-of-fold predictions here, as CSV.");
    AddOptions(command, "Cross-validation", cv_.Declare());
    AddSequences(command);
    AddTraining(
        command,
        {BindLearners(call_.learners,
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

  void DeclareTune(CLI::App& command) {
    AddOutput(command, call_.output, "MODEL",
              "The model file. By default it is named after the data.");
    AddOptions(command, "Search", tune_.Declare());
    AddSequences(command);
    AddTraining(
        command,
        {BindLearners(call_.learners,
                      "The learners to search, from those of train. One gives its best trial, and "
                      "several the best mixture. The "
                      "default is mlp, svm and a linear model, or with --net or --slopes just mlp, "
                      "or with --sequence gru."),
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

  void DeclareReport(CLI::App& command) {
    AddModelAndData(command);
    AddOutput(command, call_.output, "FILE", "The page to write.")->required();
    AddOptions(command, "Options", report_.Declare());
    AddOptions(command, "Reading", report_.read.Declare());
  }

  void DeclareExport(CLI::App& command) {
    command.add_option("MODEL", call_.model, "A file that train wrote.")->required();
    AddOutput(command, call_.output, "FILE", "The file to write. Others may go beside it.")
        ->required();
    AddOptions(command, "Options", export_.Declare());
    std::vector<Option> reading = export_.read.Declare();
    std::erase_if(reading, [](const Option& option) { return option.name == "format"; });
    AddOptions(command, "Reading", reading);
  }

  void DeclarePredict(CLI::App& command) {
    AddModelAndData(command);
    AddOutput(command, call_.output, "FILE", "The file to write, instead of standard output.");
    AddOptions(command, "Options", predict_.Declare());
    AddOptions(command, "Reading", predict_.read.Declare());
  }

  void DeclareForecast(CLI::App& command) {
    AddModelAndData(command);
    AddOutput(command, call_.output, "FILE", "The file to write, instead of standard output.");
    AddOptions(command, "Options", forecast_.Declare());
    AddOptions(command, "Reading", forecast_.read.Declare());
  }

  void DeclareEvaluate(CLI::App& command) {
    AddModelAndData(command);
    AddJsonFlag(command);
    AddOptions(command, "Options", evaluate_.Declare());
    AddOptions(command, "Reading", evaluate_.read.Declare());
  }

  void DeclareInspect(CLI::App& command) {
    command.add_option("FILE", call_.data, "Data, or a model.")->required();
    AddJsonFlag(command);
    AddOptions(command, "Columns", train_.columns.Declare());
    AddOptions(command, "Reading", train_.read.Declare());
  }

  CLI::App app_{"Trains neural nets and SVMs on the files that you already have.", "lamella"};
  Call call_;
  TrainOptions train_;
  PredictOptions predict_;
  ForecastOptions forecast_;
  EvaluateOptions evaluate_;
  CvOptions cv_;
  TuneOptions tune_;
  ReportOptions report_;
  ExportOptions export_;
  std::vector<std::function<void()>> declarations_;
  bool manual_ = false;
  std::string shell_;
};

}  // namespace

void RunProgram(int argc, char** argv, const Control& control) { Program(control).Run(argc, argv); }

}  // namespace lamella::cli
