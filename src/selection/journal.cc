#include "selection/journal.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/csv_writer.h"
#include "data/row_codec.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

// A checksum of the data and of every option that shapes the search.
std::string IdentityOf(const Study& study, TrainOptions training, TuneOptions options) {
  training.time_limit.reset();
  training.checkpoint = training.resume = options.log = "";
  const Json given = {Values(training.Declare()),
                      Values(training.columns.Declare()),
                      Values(training.text.Declare()),
                      Values(training.read.Declare()),
                      training.settings,
                      Values(options.Declare()),
                      options.learners,
                      options.cells};
  Fingerprint fingerprint;
  fingerprint.Add(given.dump(-1, ' ', false, Json::error_handler_t::replace));
  for (const std::string& field : study.data().table.source().fields) fingerprint.Add(field);
  for (std::string bytes; const std::size_t row : study.data().rows) {
    bytes.clear();
    RowCodec::Append(study.data().table, row, bytes);
    fingerprint.Add(bytes);
  }
  return std::to_string(fingerprint.value());
}

// The trials go into the metadata as JSON, and all their predictions into two flat tensors.
// A tensor holds only finite numbers, so the largest of them stands for an infinite end of a
// support.
double Finite(double end) { return std::clamp(end, -DBL_MAX, DBL_MAX); }
double Unbounded(double end) { return std::abs(end) == DBL_MAX ? end * INFINITY : end; }

Safetensors ToCheckpoint(const Study& study) {
  Json trials = Json::array();
  std::vector<double> values;
  std::vector<float> scores;
  for (const TrialState& state : study.trials) {
    Json results = Json::array();
    for (const std::optional<FoldResult>& result : state.results) {
      results.push_back(result ? Json{result->seconds, result->members, result->truncated}
                               : Json());
      if (!result) continue;
      for (const TargetPredictions& target : result->predicted) {
        for (const Distributions::Batch& batch : target.distributions.batches) {
          Append(values, {static_cast<double>(batch.rows()), static_cast<double>(batch.width),
                          Finite(batch.model.support.low), Finite(batch.model.support.high)});
          Append(values, batch.outputs);
        }
        Append(scores, ClassScoresIn(target));
      }
    }
    // Failures are not saved. A resumed search has more time, so it tries them again.
    trials.push_back({state.family, state.settings, std::move(results)});
  }
  return {
      {{"search.runners", trials.dump(-1, ' ', false, Json::error_handler_t::replace)},
       {"search.centres", Json(study.defaults).dump()}},
      {{"values", VectorTensor(std::move(values))}, {"ratings", VectorTensor(std::move(scores))}}};
}

// Removes the first `count` elements of `rest`, and returns them.
template <class T>
std::vector<T> Take(std::span<const T>& rest, std::size_t count) {
  Archive::Require(count <= rest.size());
  const auto own = std::exchange(rest, rest.subspan(count)).first(count);
  return {own.begin(), own.end()};
}

// Adds the next batch of a regression target's predictions, which has four numbers before it: its
// rows, its width and its support.
void TakeBatch(std::span<const double>& rest, const RegressionSpec& spec, std::size_t rows,
               TargetPredictions& own) {
  const std::vector<double> header = Take(rest, 4);
  const auto [count, width] = std::pair(header[0], header[1]);
  const auto usual = static_cast<double>(1 + spec.Parameters());
  Archive::Require(
      count >= 1 && count <= static_cast<double>(rows - own.values.size()) &&
      (width == usual || (spec.components > 0 && width > usual && std::fmod(width, 3) == 1)) &&
      width <= static_cast<double>(rest.size()) && header[2] <= header[3]);
  Distributions::Batch batch{{spec.family, {Unbounded(header[2]), Unbounded(header[3])}},
                             static_cast<std::size_t>(width)};
  batch.outputs = Take(rest, static_cast<std::size_t>(count) * batch.width);
  for (std::size_t row = 0; row < batch.rows(); ++row) own.values.push_back(batch[row][0]);
  own.distributions.batches.push_back(std::move(batch));
}

// Results that a time limit truncated are left out, so that they run again.
void FromCheckpoint(Safetensors& file, Study& study) {
  std::span<const double> values = ValuesOf<double>(file.tensors, "values");
  std::span<const float> scores = ValuesOf<float>(file.tensors, "ratings");
  const std::vector<TargetInfo> targets = study.data().DescribeTargets();
  Json::parse(file.metadata["search.centres"]).get_to(study.defaults);
  Archive::Require(study.defaults.size() == study.families.size());
  for (const Json& entry : Json::parse(file.metadata["search.runners"])) {
    const std::size_t family = entry.at(0);
    Archive::Require(family < study.families.size());
    TrialState& state = study.trials[study.Add(family, entry.at(1))];

    for (std::size_t fold = 0; fold < study.folds(); ++fold) {
      const Json& result = entry.at(2).at(fold);
      if (result.is_null()) continue;
      const std::size_t rows = study.split(fold).validation.size();
      Predicted predicted(targets.size());
      for (std::size_t i = 0; TargetPredictions & own : predicted) {
        const std::size_t classes = targets[i++].classes.size();
        const LearnerTraits& traits = study.families[family].plan.traits();
        while (classes == 0 && own.values.size() < rows) {
          TakeBatch(values, traits.encoding.regression, rows, own);
        }
        (traits.probabilities ? own.probabilities : own.scores) = Take(scores, rows * classes);
      }
      ChooseLabels(targets, predicted);
      const double loss = study.metric(fold).Loss(predicted);
      if (!result.at(2)) {
        state.results[fold] = {std::move(predicted), loss, result.at(0),
                               std::max<std::size_t>(result.at(1).get<std::size_t>(), 1)};
      }
    }
  }
}

std::string LogOf(const Study& study, const Blend& blend) {
  CsvWriter csv(false);
  const std::string score = study.metric(0).NameOfScore();
  for (const char* name :
       {"trial", "learner", "options", "folds", score.c_str(), "seconds", "share", "fault"}) {
    csv.Text(name);
  }
  csv.EndRow();
  for (std::size_t number = 0; const Trial& trial : TrialsOf(study, blend)) {
    csv.Text(std::to_string(++number));
    csv.Text(trial.learner);
    std::string options;
    for (const auto& [name, value] : trial.settings) {
      options += fmt::format("{}{}={}", options.empty() ? "" : " ", name, value);
    }
    csv.Text(options);
    csv.Text(std::to_string(trial.folds));
    csv.Number(trial.score.value_or(std::nan("")));
    csv.Number(std::round(1000 * trial.seconds) / 1000);
    csv.Number(static_cast<float>(trial.share));
    csv.Text(trial.fault);
    csv.EndRow();
  }
  return csv.Take();
}

void Replace(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.Write(bytes);
  file.Commit(OutputFile::Flush::kLater);
}

}  // namespace

std::vector<Trial> TrialsOf(const Study& study, const Blend& blend) {
  std::vector<Trial> trials;
  for (const TrialState& state : study.trials) {
    Trial& trial = trials.emplace_back(study.PlanOf(state).options().learner, state.settings,
                                       state.folds_done(), std::nullopt, state.Seconds(),
                                       state.failure.text());
    if (trial.folds > 0) trial.score = study.metric(0).ScoreOf(state.Loss(trial.folds));
  }
  for (const auto& [index, share] : blend.parts) trials[index].share = share;
  return trials;
}

Journal::Journal(Study& study, const TrainOptions& training, const TuneOptions& options)
    : study_(study), checkpoint_(training.checkpoint), log_(options.log) {
  RefuseToReplaceOtherFile(checkpoint_);
  if (!checkpoint_.empty()) {
    const OutputFile writable(checkpoint_);  // so that a bad path fails before the search
  }
  if (!checkpoint_.empty() || !training.resume.empty()) {
    identity_ = IdentityOf(study, training, options);
  }
  if (!training.resume.empty()) {
    Resume(training.resume);
  } else if (std::error_code absent; std::filesystem::is_regular_file(checkpoint_, absent) &&
                                     !std::filesystem::is_empty(checkpoint_)) {
    try {
      Resume(checkpoint_);
    } catch (const Error&) {
      const std::string aside = checkpoint_ + ".old";
      RefuseToReplaceOtherFile(aside);
      std::filesystem::rename(checkpoint_, aside);
      study_.context().diagnostics.push_back(Note(
          "checkpoint-moved", "began anew, and moved the checkpoint of another run to {}", aside));
    }
  }
  WriteBoth(nullptr);
}

void Journal::Resume(const std::string& path) try {
  Safetensors file = ReadCheckpoint(path);
  if (file.metadata["search"] != identity_) {
    Fail("{} is not of this search; give the same data and options, but for --time-limit", path);
  }
  FromCheckpoint(file, study_);
  study_.context().diagnostics.push_back(Note("search-resumed", "went on from the {} in {}",
                                              Count(study_.trials.size(), "trial"), path));
} catch (const Json::exception&) {
  Fail("{} is not a sound checkpoint: its header is malformed", path);
}

void Journal::WriteIfDue() {
  const Stopwatch& clock = study_.context().clock;
  const double start = clock.Seconds();
  if (start < due_) return;
  Write(nullptr);
  due_ = start + std::max(0.2, 50 * (clock.Seconds() - start));
}

void Journal::Write(const Blend* blend) try { WriteBoth(blend); } catch (const Error& error) {
  if (!std::exchange(failed_, true)) {
    study_.context().diagnostics.push_back(
        Note("checkpoint-failed", "went on after a log or checkpoint failed: {}", error));
  }
}

void Journal::WriteBoth(const Blend* blend) const {
  if (!log_.empty() && (blend != nullptr || !OutputFile::IsStream(log_))) {
    Replace(log_, LogOf(study_, blend != nullptr ? *blend : Blend()));
  }
  const auto has_run = [](const TrialState& state) { return state.folds_done() > 0; };
  if (checkpoint_.empty() || std::ranges::none_of(study_.trials, has_run)) return;
  Safetensors file = ToCheckpoint(study_);
  file.metadata["search"] = identity_;
  Replace(checkpoint_, CheckpointBytes(file));
}

}  // namespace lamella
