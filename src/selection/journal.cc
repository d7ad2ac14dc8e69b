#include "selection/journal.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.h"
#include "data/csv_writer.h"
#include "data/row_codec.h"
#include "lamella/base/version.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

std::string IdentityOf(const Race& race, TrainOptions training, TuneOptions options) {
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
  for (const std::string& field : race.data().table.source().fields) fingerprint.Add(field);
  for (std::string bytes; const std::size_t row : race.data().rows) {
    bytes.clear();
    RowCodec::Append(race.data().table, row, bytes);
    fingerprint.Add(bytes);
  }
  return std::to_string(fingerprint.value());
}

Safetensors Put(const Race& race) {
  Json runners = Json::array();
  std::vector<double> values;
  std::vector<float> ratings;
  for (const Runner& runner : race.runners) {
    Json laps = Json::array();
    for (const std::optional<Lap>& lap : runner.laps) {
      laps.push_back(lap ? Json{lap->seconds, lap->members, lap->hurried} : Json());
      if (!lap) continue;
      for (const TargetPredictions& target : lap->predicted) {
        Append(values, target.values);
        Append(ratings, RatingsOf(target));
      }
    }
    // One that failed is tried again: with more time, it may not be too slow.
    runners.push_back({runner.family, runner.settings, std::move(laps)});
  }
  return {
      {{"search.runners", runners.dump(-1, ' ', false, Json::error_handler_t::replace)},
       {"search.centres", Json(race.centres).dump()}},
      {{"values", VectorTensor(std::move(values))}, {"ratings", VectorTensor(std::move(ratings))}}};
}

template <class T>
std::vector<T> Take(std::span<const T>& rest, std::size_t count) {
  Archive::Require(count <= rest.size());
  const auto own = std::exchange(rest, rest.subspan(count)).first(count);
  return {own.begin(), own.end()};
}

void Get(Safetensors& file, Race& race) {
  std::span<const double> values = ValuesOf<double>(file.tensors, "values");
  std::span<const float> ratings = ValuesOf<float>(file.tensors, "ratings");
  const std::vector<TargetInfo> targets = race.data().Describe();
  Json::parse(file.metadata["search.centres"]).get_to(race.centres);
  Archive::Require(race.centres.size() == race.families.size());
  for (const Json& entry : Json::parse(file.metadata["search.runners"])) {
    const std::size_t family = entry.at(0);
    Archive::Require(family < race.families.size());
    Runner& runner = race.runners[race.Enter(family, entry.at(1))];

    for (std::size_t fold = 0; fold < race.folds(); ++fold) {
      const Json& lap = entry.at(2).at(fold);
      if (lap.is_null()) continue;
      const std::size_t rows = race.split(fold).validation.size();
      Predicted predicted(targets.size());
      for (std::size_t i = 0; TargetPredictions & own : predicted) {
        const std::size_t classes = targets[i++].classes.size();
        own.values = Take(values, classes == 0 ? rows : 0);
        (race.families[family].traits.probabilities ? own.probabilities : own.scores) =
            Take(ratings, rows * classes);
      }
      ChooseLabels(targets, predicted);
      const double loss = race.judge(fold).Loss(predicted);
      if (!lap.at(2)) {
        runner.laps[fold] = {std::move(predicted), loss, lap.at(0),
                             std::max<std::size_t>(lap.at(1).get<std::size_t>(), 1)};
      }
    }
  }
}

std::string LogOf(const Race& race, const Blend& blend) {
  CsvWriter csv(false);
  const std::string metric = race.judge(0).NameOfScore();
  for (const char* name :
       {"trial", "learner", "options", "folds", metric.c_str(), "seconds", "share", "fault"}) {
    csv.Text(name);
  }
  csv.EndRow();
  for (std::size_t number = 0; const Trial& trial : TrialsOf(race, blend)) {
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

std::vector<Trial> TrialsOf(const Race& race, const Blend& blend) {
  std::vector<Trial> trials;
  for (const Runner& runner : race.runners) {
    Trial& trial =
        trials.emplace_back(race.families[runner.family].options.learner, runner.settings,
                            runner.done(), std::nullopt, runner.Seconds(), runner.fault);
    if (trial.folds > 0) trial.score = race.judge(0).ScoreOf(runner.Loss(trial.folds));
  }
  for (const auto& [runner, share] : blend.parts) trials[runner].share = share;
  return trials;
}

Journal::Journal(Race& race, const TrainOptions& training, const TuneOptions& options)
    : race_(race), checkpoint_(training.checkpoint), log_(options.log) {
  RefuseToReplaceOtherFile(checkpoint_);
  if (!checkpoint_.empty()) {
    const OutputFile trial(checkpoint_);  // better to fail now than later
  }
  if (!checkpoint_.empty() || !training.resume.empty()) {
    identity_ = IdentityOf(race, training, options);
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
      notes_.push_back(
          fmt::format("began anew, and moved the checkpoint of another run to {}", aside));
    }
  }
  WriteBoth(nullptr);
}

void Journal::Resume(const std::string& path) try {
  Safetensors file = ReadCheckpoint(path);
  if (file.metadata["search"] != identity_) {
    Fail("{} is not of this search; give the same data and options, but for --time-limit", path);
  }
  Get(file, race_);
  notes_.push_back(
      fmt::format("went on from the {} in {}", Count(race_.runners.size(), "trial"), path));
} catch (const Json::exception&) {
  Fail("{} is not a sound checkpoint: its header is malformed", path);
}

void Journal::Offer() {
  const Stopwatch& clock = race_.job().clock;
  const double start = clock.Seconds();
  if (start < due_) return;
  TryToWrite(nullptr);
  due_ = start + std::max(0.2, 50 * (clock.Seconds() - start));
}

void Journal::Write(const Blend& blend) { TryToWrite(&blend); }

// A full disk must not cost the search.
void Journal::TryToWrite(const Blend* blend) try { WriteBoth(blend); } catch (const Error& error) {
  if (!std::exchange(failed_, true)) {
    notes_.push_back(fmt::format("went on after a log or checkpoint failed: {}", error.what()));
  }
}

void Journal::WriteBoth(const Blend* blend) const {
  if (!log_.empty() && (blend != nullptr || !OutputFile::IsStream(log_))) {
    Replace(log_, LogOf(race_, blend != nullptr ? *blend : Blend()));
  }
  const auto has_run = [](const Runner& runner) { return runner.done() > 0; };
  if (checkpoint_.empty() || std::ranges::none_of(race_.runners, has_run)) return;
  Safetensors file = Put(race_);
  file.metadata.insert({{"format", std::string(kCheckpointFormat)},
                        {"version", std::string(Version())},
                        {"search", identity_}});
  Replace(checkpoint_, Serialize(file));
}

}  // namespace lamella
