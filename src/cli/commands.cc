#include "cli/commands.h"

#include <fmt/core.h>

#include <csignal>
#include <system_error>

#include "cli/console.h"

namespace lamella::cli {
namespace {

namespace fs = std::filesystem;

// Without -o, the model goes in the current directory: data/sales.csv.gz gives sales.lamella.
std::string ModelPathOf(const Call& call) {
  if (!call.output.empty()) return call.output;
  fs::path data = call.data;
  if (data != "-" && fs::is_directory(data)) {
    return fs::canonical(data).filename().string() + ".lamella";
  }
  if (data.extension() == ".gz") data = data.stem();
  return (data == "-" ? "model" : data.stem().string()) + ".lamella";
}

// Whether two paths name the same file, which need not exist yet.
bool SamePlace(const fs::path& one, const fs::path& other) {
  return !one.empty() && !other.empty() &&
         fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
}

std::string SavePartial(const Model& model, const std::string& output) {
  std::string path = PartialPath(output);
  model.Save(path);
  return path;
}

// Checks where the model and a run's other files are to go, and returns the model's path. `log` is
// the file that an option of that name writes.
std::string PathForModel(const Call& call, const TrainOptions& options, std::string_view option,
                         const std::string& log) {
  std::string path = ModelPathOf(call);
  if (path == "-") throw UsageError("-o needs a file, since standard output takes the summary");
  const auto* validation = std::get_if<fs::path>(&options.validation);
  for (const std::string& output : {path, log, options.checkpoint}) {
    RefuseToOverwrite(output, {call.data, call.net, options.read.labels, options.validation_labels,
                               validation != nullptr ? *validation : ""});
  }
  RefuseToOverwrite(path, {options.resume});
  if (Model::IsModelFile(log) || SamePlace(log, path) || SamePlace(log, options.checkpoint) ||
      log == "-") {
    throw UsageError(fmt::format("--{} needs a file of its own, which is no model", option));
  }
  if (SamePlace(options.checkpoint, path) || options.checkpoint == "-") {
    throw UsageError("--checkpoint needs a file of its own");
  }
  // A closed pipe must not cost the model.
  (void)std::signal(SIGPIPE, SIG_IGN);
  if (!fs::is_fifo(path)) {
    const OutputFile trial(path);  // better to fail now than after training
  }
  return path;
}

bool WasInterrupted(const Trained& trained) { return trained.fit.stop == StopReason::kInterrupted; }
bool WasInterrupted(const Tuned& tuned) { return tuned.interrupted; }

// Saves the model that work(control) makes, and prints how it came about.
template <class Work>
void MakeModel(const Call& call, std::string path, const Work& work) try {
  const SummaryPrinter summary(path);
  const auto made = work(ProgressDisplay(call.control, !call.quiet).control);
  if (WasInterrupted(made)) {
    path = SavePartial(made.model, path);
    PrintMessage("note", "wrote the best model so far to " + path);
  } else {
    made.model.Save(path);
  }
  if (!call.quiet) PrintDiagnostics(made.diagnostics);
  summary.Print(call.json ? ToJson(made, path) : Summary(made, path));
  if (WasInterrupted(made)) throw Interrupted();
} catch (const Unfinished& unfinished) {
  const std::optional<Model>& best = unfinished.best();
  throw Error(fmt::format("{}. {}", unfinished.what(),
                          best ? "The best model from before that is in " + SavePartial(*best, path)
                               : "No model was written"));
}

// Checks the path of an output that is not a model. `what` names that output in the message.
void CheckOutput(const Call& call, const ReadOptions& read, std::string_view what) {
  RefuseToOverwrite(call.output.empty() || call.output == "-" ? "/dev/stdout" : call.output,
                    {call.model, call.data, call.net, read.labels});
  if (Model::IsModelFile(call.output)) {
    throw UsageError(fmt::format("{} is a model, which {} would replace; give -o another name",
                                 call.output, what));
  }
}

// Loads the model, opens the output, and calls write(model, output).
template <class Write>
void WritePredictions(const Call& call, const ReadOptions& read, const Write& write) {
  const bool to_file = !call.output.empty() && call.output != "-";
  CheckOutput(call, read, "predictions");
  const Model model = Model::Load(call.model);
  OutputFile output(to_file ? call.output : "-");
  const Written written = write(model, output);
  output.Commit();
  if (call.quiet) return;
  PrintDiagnostics(written.diagnostics);
  if (!to_file) return;
  PrintMessage("note",
               fmt::format("wrote {} to {}", Count(written.rows, "prediction"), call.output));
}

}  // namespace

void RefuseToOverwrite(const fs::path& output, std::initializer_list<fs::path> inputs) {
  std::error_code absent;
  if (!fs::is_regular_file(output, absent)) return;
  if (IsImageName(output.string())) {
    throw UsageError(fmt::format("{} is an image; give the output another name", output.string()));
  }
  for (const fs::path& input : inputs) {
    if (!fs::equivalent(output, input == "-" ? "/dev/stdin" : input, absent)) continue;
    throw UsageError(
        fmt::format("{} is an input, so it cannot be the output; give the output another name",
                    output.string()));
  }
}

std::string PartialPath(const std::string& output) {
  std::string path = output;
  for (int n = 1; fs::exists(path) && !OutputFile::IsStream(path); ++n) {
    path = output + ".partial" + (n > 1 ? std::to_string(n) : "");
  }
  return path;
}

void RunTrain(const Call& call) {
  TrainOptions options = call.train;
  const std::string path = PathForModel(call, options, "trace", options.trace);
  if (!call.model.empty()) options.from = Model::Load(call.model);
  MakeModel(call, path, [&](const Control& control) { return Train(call.data, options, control); });
}

void RunCv(const Call& call) {
  if (call.output == "-") {
    throw UsageError("-o needs a file, since standard output takes the summary");
  }
  CheckOutput(call, call.train.read, "predictions");
  const SummaryPrinter summary(call.output);
  std::optional<OutputFile> output;
  if (!call.output.empty()) output.emplace(call.output);
  const CrossValidated validated = CrossValidate(
      call.data, ForEachLearner(call.train, call.Learners()), call.cv, output ? &*output : nullptr,
      ProgressDisplay(call.control, !call.quiet).control);
  if (output) output->Commit();
  if (!call.quiet) PrintDiagnostics(validated.diagnostics);
  if (!call.quiet && output) {
    PrintMessage("note", "wrote the out-of-fold predictions to " + call.output);
  }
  summary.Print(call.json ? ToJson(validated) : Summary(validated));
}

// Unless the user names a checkpoint, one is kept beside the model until the search has finished.
void RunTune(const Call& call) {
  TrainOptions training = call.train;
  TuneOptions options = call.tune;
  const std::string beside = ModelPathOf(call);
  if (training.checkpoint.empty()) training.checkpoint = training.resume;
  const bool own = training.checkpoint.empty() && !OutputFile::IsStream(beside);
  if (own) training.checkpoint = beside + ".search";
  const std::string path = PathForModel(call, training, "log", options.log);
  options.learners = call.learners;
  try {
    MakeModel(call, path,
              [&](const Control& control) { return Tune(call.data, training, options, control); });
  } catch (const Interrupted&) {
    if (fs::exists(training.checkpoint)) {
      PrintMessage("note",
                   fmt::format("the trials are in {}, and the same command goes on from them",
                               training.checkpoint));
    }
    throw;
  }
  if (std::error_code gone; own) fs::remove(training.checkpoint, gone);
}

void RunReport(const Call& call) {
  ReportOptions options = call.report;
  CheckOutput(call, options.read, "the report");
  const Model model = Model::Load(call.model);
  const SummaryPrinter summary(call.output);
  OutputFile output(call.output);
  if (options.title.empty()) options.title = fs::path(call.model).filename().string();
  const Reported reported = Report(model, fs::path(call.data), options, call.control);
  output.Write(reported.html);
  output.Commit();
  if (!call.quiet) PrintDiagnostics(reported.diagnostics);
  if (call.output == "-") return;
  for (const std::string& sentence : reported.verdict) summary.Print(Printable(sentence) + "\n");
  if (!call.quiet) PrintMessage("note", "wrote the report to " + call.output);
}

void RunExport(const Call& call) {
  CheckOutput(call, call.exporting.read, "the export");
  const SummaryPrinter summary(call.output);
  const Exported exported =
      Export(Model::Load(call.model), call.output, call.exporting, call.control);
  if (!call.quiet) PrintDiagnostics(exported.diagnostics);
  if (call.output == "-") return;
  for (const fs::path& file : exported.files) {
    summary.Print(Printable("Wrote " + file.string()) + "\n");
  }
  for (const std::string& finding : exported.findings) summary.Print(Printable(finding) + "\n");
}

void RunPredict(const Call& call) {
  WritePredictions(call, call.predict.read, [&](const Model& model, OutputFile& output) {
    return model.Predict(call.data, output, call.predict, call.control);
  });
}

void RunForecast(const Call& call) {
  WritePredictions(call, call.forecast.read, [&](const Model& model, OutputFile& output) {
    return model.Forecast(call.data, output, call.forecast, call.control);
  });
}

void RunEvaluate(const Call& call) {
  const Model model = Model::Load(call.model);
  const Evaluation evaluation = model.Evaluate(fs::path(call.data), call.evaluate, call.control);
  if (!call.quiet) PrintDiagnostics(evaluation.diagnostics);
  PrintResult(call.json
                  ? ToJson(model, evaluation)
                  : Summary(model, evaluation, call.data == "-" ? "standard input" : call.data));
}

void RunInspect(const Call& call) {
  if (Model::IsModelFile(call.data) || fs::path(call.data).extension() == ".lamella") {
    const Model model = Model::Load(call.data);
    return PrintResult(call.json ? ToJson(model) : Summary(model));
  }
  const DataInfo data = Inspect(call.data, call.train.columns, call.train.read, call.control);
  if (!call.quiet) PrintDiagnostics(data.diagnostics);
  PrintResult(call.json ? ToJson(data) : Summary(data));
}

}  // namespace lamella::cli
