#include "cli/commands.h"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <initializer_list>
#include <system_error>

#include "cli/console.h"
#include "cli/json.h"
#include "cli/summary.h"

namespace lamella::cli {
namespace {

namespace fs = std::filesystem;

// In the current directory: data/sales.csv.gz gives sales.lamella.
std::string DefaultModelPath(fs::path data) {
  if (data.extension() == ".gz") data = data.stem();
  return (data == "-" ? "model" : data.stem().string()) + ".lamella";
}

// Neither need exist yet.
bool SamePlace(const fs::path& one, const fs::path& other) {
  return !one.empty() && !other.empty() &&
         fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
}

std::string SavePartial(const Model& model, const std::string& output) {
  std::string path = PartialPath(output);
  model.Save(path);
  return path;
}

Trained TrainWithProgress(const Call& call, const TrainOptions& options) {
  ProgressDisplay display;
  Control control = call.control;
  if (!call.quiet) control.on_progress = [&](const Progress& progress) { display.Show(progress); };
  return Train(call.data, options, control);
}

}  // namespace

void RefuseToOverwrite(const fs::path& output, std::initializer_list<fs::path> inputs) {
  for (const fs::path& input : inputs) {
    std::error_code absent;
    if (!fs::is_regular_file(output, absent)) return;
    if (!fs::equivalent(output, input == "-" ? "/dev/stdin" : input, absent)) continue;
    throw UsageError(
        fmt::format("{} is an input, so it cannot be the output; give the output another name",
                    output.string()));
  }
}

std::string PartialPath(const std::string& output) {
  std::string path = output;
  for (int n = 1; fs::is_regular_file(path); ++n) {
    path = output + ".partial" + (n > 1 ? std::to_string(n) : "");
  }
  return path;
}

void RunTrain(const Call& call, TrainOptions options) {
  std::string path = call.output.empty() ? DefaultModelPath(call.data) : call.output;
  if (path == "-") throw UsageError("-o needs a file, since standard output takes the summary");
  const auto* validation = std::get_if<fs::path>(&options.validation);
  for (const std::string& output : {path, options.trace, options.checkpoint}) {
    RefuseToOverwrite(output, {call.data, options.read.labels, options.validation_labels,
                               validation != nullptr ? *validation : ""});
  }
  RefuseToOverwrite(path, {options.resume});
  if (Model::IsModelFile(options.trace) || SamePlace(options.trace, path) ||
      SamePlace(options.trace, options.checkpoint) || options.trace == "-") {
    throw UsageError("--trace needs a file of its own, which is no model");
  }
  if (SamePlace(options.checkpoint, path) || options.checkpoint == "-") {
    throw UsageError("--checkpoint needs a file of its own");
  }
  // A closed pipe must not cost the model.
  (void)std::signal(SIGPIPE, SIG_IGN);
  if (!call.model.empty()) options.from = Model::Load(call.model);
  if (!fs::is_fifo(path)) {
    const OutputFile trial(path);  // better to fail now than after training
  }

  try {
    const Trained trained = TrainWithProgress(call, options);
    const bool interrupted = trained.fit.stop == StopReason::kInterrupted;
    if (interrupted) {
      path = SavePartial(trained.model, path);
      PrintMessage("note", "wrote the best model so far to " + path);
    } else {
      trained.model.Save(path);
    }
    if (!call.quiet) PrintNotes(trained.notes);
    PrintResult(call.json ? ToJson(trained, path) : Summary(trained, path));
    if (interrupted) throw Interrupted();
  } catch (const Unfinished& unfinished) {
    const std::optional<Model>& best = unfinished.best();
    throw Error(
        fmt::format("{}. {}", unfinished.what(),
                    best ? "The best model from before that is in " + SavePartial(*best, path)
                         : "No model was written"));
  }
}

void RunPredict(const Call& call, const PredictOptions& options) {
  const bool to_file = !call.output.empty() && call.output != "-";
  RefuseToOverwrite(to_file ? call.output : "/dev/stdout",
                    {call.model, call.data, options.read.labels});
  if (Model::IsModelFile(call.output)) {
    throw UsageError(call.output +
                     " is a model, which predictions would replace; give -o another name");
  }
  const Model model = Model::Load(call.model);
  OutputFile output(to_file ? call.output : "-");
  const Written written = model.Predict(call.data, output, options, call.control);
  output.Commit();
  if (call.quiet) return;
  PrintNotes(written.notes);
  if (!to_file) return;
  PrintMessage("note",
               fmt::format("wrote {} to {}", Count(written.rows, "prediction"), call.output));
}

void RunEvaluate(const Call& call, const EvaluateOptions& options) {
  const Model model = Model::Load(call.model);
  const Evaluation evaluation = model.Evaluate(fs::path(call.data), options, call.control);
  if (!call.quiet) PrintNotes(evaluation.notes);
  PrintResult(call.json
                  ? ToJson(model, evaluation)
                  : Summary(model, evaluation, call.data == "-" ? "standard input" : call.data));
}

void RunInspect(const Call& call, const ColumnOptions& columns, const ReadOptions& read) {
  if (Model::IsModelFile(call.data) || fs::path(call.data).extension() == ".lamella") {
    const Model model = Model::Load(call.data);
    return PrintResult(call.json ? ToJson(model) : Summary(model));
  }
  const DataInfo data = Inspect(call.data, columns, read, call.control);
  if (!call.quiet) PrintNotes(data.notes);
  PrintResult(call.json ? ToJson(data) : Summary(data));
}

}  // namespace lamella::cli
