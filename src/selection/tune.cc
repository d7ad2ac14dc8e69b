#include "lamella/selection/tune.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/checks/dependent_rows.h"
#include "pipeline/train/checks/leaks.h"
#include "selection/journal.h"
#include "selection/last_fits.h"
#include "selection/search.h"

namespace lamella {
namespace {

std::size_t RowsToSetAside(const TrainOptions& training, std::size_t rows) {
  constexpr std::size_t kFewestRows = 30;
  constexpr std::size_t kRowsEnough = 10'000;
  if (const double* fraction = std::get_if<double>(&training.validation)) {
    return std::lround(*fraction * static_cast<double>(rows));
  }
  const bool in_file = std::holds_alternative<std::filesystem::path>(training.validation);
  return in_file || rows < kFewestRows ? 0 : std::min(rows / 5, kRowsEnough);
}

// The job of the whole search: that of its first family, with the time limit.
TrainOptions ForWhole(const Family& first, const TrainOptions& training) {
  TrainOptions options = first.options;
  options.time_limit = training.time_limit;
  if (const auto* file = std::get_if<std::filesystem::path>(&training.validation)) {
    options.validation = *file;
  }
  options.validation_labels = training.validation_labels;
  return options;
}

// Its steps come in the order in which they are declared.
class Tuning {
 public:
  Tuning(Job& job, const Table& table, std::vector<Family> families, const TrainOptions& training,
         const TuneOptions& options)
      : job_(job),
        training_(training),
        options_(options),
        data_(job, table, left_out_),
        split_(SplitOff(data_, options.folds, RowsToSetAside(training, data_.rows.size()),
                        training.seed)),
        searched_(data_.Only(split_.training)),
        race_(job, searched_, SuitedToTargets(std::move(families), data_, training, options),
              options),
        forecast_(race_, data_.rows.size()),
        journal_(race_, training, options) {
    race_.on_lap = [this] { journal_.Offer(); };
  }

  Tuned Run() {
    Screen();
    bool interrupted = false;
    try {
      Search();
      Finish();
    } catch (const Interrupted&) {
      journal_.Write(blend_);
      if (!model_ && !race_.best) throw;
      interrupted = true;
    }
    Tuned tuned{model_ ? *model_ : *race_.best,
                data_.table.source(),
                data_.table.rows(),
                Summary(),
                std::move(validation_),
                refitted_,
                interrupted,
                job_.clock.Seconds()};
    Annotate(tuned);
    return tuned;
  }

 private:
  // Reads any validation file before the long wait, and looks for what would flatter the scores.
  void Screen() {
    const Fitting fitting(job_, searched_, searched_.rows);
    if (!IsForward(options_.folds)) {
      for (const std::string& doubt :
           DependentRows(fitting.encoders(), data_, data_.rows, job_.pool)) {
        Doubt(doubt);
      }
    }
    if (split_.validation.size() == 0 && job_.ValidationFile() == nullptr) return;
    if (const auto reader = job_.OpenValidationFile(fitting.encoders(), data_.table.source())) {
      file_ = reader->ReadAll(job_.pool);
    }
    EncodingWarnings expected;
    const Inputs inputs =
        fitting.encoders().EncodeInputs(data_.table, searched_.rows, job_.pool, expected);
    RowHashes hashes = HashRows(inputs, job_.pool);
    std::vector<std::uint32_t> sides(hashes.size());
    Append(hashes,
           HashRows(fitting.encoders().EncodeInputs(file_ ? *file_ : data_.table,
                                                    file_ ? Rows::AllOf(*file_) : split_.validation,
                                                    job_.pool, expected),
                    job_.pool));
    sides.resize(hashes.size(), 1);
    for (const std::string& doubt :
         Duplicates(fitting.encoders(), hashes, sides, inputs, job_.pool)) {
      Doubt(doubt);
    }
  }

  void Search() {
    const double for_last_fits = kShareForLastFits * *job_.TimeLeft();
    const std::size_t folds =
        (options_.IsFinite() ? SearchGrid : SearchRanges)(race_, forecast_, options_.drops);
    blend_ = BlendOf(race_, folds, forecast_, std::min(for_last_fits, 0.9 * *job_.TimeLeft()));
    if (blend_.parts.empty()) {
      const auto sound = std::ranges::find_if(race_.runners, [](const Runner& runner) {
        return runner.fault.empty() || runner.fault == kTooSlow;
      });
      if (sound == race_.runners.end()) std::rethrow_exception(race_.first_fault);
      blend_ = {{{static_cast<std::size_t>(sound - race_.runners.begin()), 1}}};
      Doubt(
          "no trial ended in time, so the model has the options of the first; raise --time-limit");
    } else if (const std::optional<Lap>& usual = race_.runners[0].laps[0];
               usual && usual->hurried) {
      Doubt("even the defaults had to hurry, so there was little search; raise --time-limit");
    } else if (options_.IsFinite()) {
      const std::size_t untried = std::ranges::count_if(race_.runners, [](const Runner& runner) {
        return runner.done() == 0 && runner.fault.empty();
      });
      if (untried > 0 || folds < race_.folds()) {
        Doubt(
            fmt::format("time ran out with {} of the grid untried, and the others compared on {}; "
                        "raise --time-limit",
                        Count(untried, "cell"), Count(folds, "fold")));
      }
    }
    NoteFaults();
    journal_.Write(blend_);
  }

  // Ranges are meant to reach too far now and then, but each cell of a grid was asked for.
  void NoteFaults() {
    const auto failed = [](const Runner& runner) { return !runner.fault.empty(); };
    const std::size_t count = std::ranges::count_if(race_.runners, failed);
    if (count == 0 || !options_.IsFinite()) return;
    Doubt(fmt::format("{} of the grid failed; the first: {}", Count(count, "cell"),
                      std::ranges::find_if(race_.runners, failed)->fault));
  }

  void Finish() {
    LastFits fits(race_, blend_, forecast_, training_.threshold_for);
    if (split_.validation.size() > 0) {
      model_ = fits.Rehearse();
      Scorer scorer(model_->impl());
      scorer.Add(data_.table, split_.validation, job_.pool);
      (validation_ = scorer.Finish(data_.table.source()))->notes.clear();
    }
    model_ = fits.Finish(data_, !options_.IsFinite());
    refitted_ = split_.validation.size() > 0 && fits.complete();
    Append(job_.notes, fits.notes());
    Append(job_.doubts, fits.doubts());
    if (file_) ScoreFile();
  }

  void ScoreFile() try {
    Scorer scorer(model_->impl());
    scorer.Add(*file_, training_.weight, job_.pool);
    validation_ = scorer.Finish(file_->source());
    Append(job_.notes, std::exchange(validation_->notes, {}));
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    throw Unfinished(error.what(), model_);
  }

  [[nodiscard]] Searched Summary() const {
    const SelectionMetric& judge = race_.judge(0);
    Searched search{judge.NameOfScore(), race_.method(), searched_.rows.size(), blend_.folds,
                    TrialsOf(race_, blend_)};
    if (blend_.folds == 0) return search;
    search.score = judge.ScoreOf(blend_.loss);
    if (const Runner& first = race_.runners[0];
        first.settings.empty() && first.done() >= blend_.folds) {
      search.default_score = judge.ScoreOf(race_.SelectionMetricFor(race_.RowsOf(blend_.folds))
                                               .Loss(race_.PredictionsOf(first, blend_.folds)));
    }
    return search;
  }

  void Doubt(const std::string& note) {
    job_.notes.push_back(note);
    job_.doubts.push_back(note);
  }

  void Annotate(Tuned& tuned) const {
    tuned.doubts = data_.Doubts();
    tuned.notes = data_.table.source().notes;
    Append(tuned.notes, tuned.doubts);
    Append(tuned.notes, left_out_.Notes());
    Append(tuned.notes, journal_.notes());
    Append(tuned.notes, job_.notes);
    Append(tuned.doubts, job_.doubts);
    if (tuned.validation && !BeatsBaseline(*tuned.validation)) {
      tuned.notes.emplace_back(
          "the model is no better than its baseline; the columns may say little about the target");
    }
  }

  Job& job_;
  const TrainOptions& training_;
  const TuneOptions& options_;
  LeftOut left_out_;
  const Labelled data_;
  const Split split_;  // the search never sees its validation rows
  const Labelled searched_;
  Race race_;
  const Forecast forecast_;
  Journal journal_;
  Blend blend_;
  std::optional<Model> model_;  // the rehearsal's, and then the last
  std::optional<Table> file_;   // of --validation
  std::optional<Evaluation> validation_;
  bool refitted_ = false;
};

}  // namespace

Tuned Tune(const std::filesystem::path& data, const TrainOptions& training,
           const TuneOptions& options, const Control& control) {
  std::vector<Family> families = FamiliesFor(training, options);
  Job job(ForWhole(families[0], training), control);
  const Table table = ReadForFolds(job, data, options.folds);
  return Tuning(job, table, std::move(families), training, options).Run();
}

Tuned Tune(const Table& table, const TrainOptions& training, const TuneOptions& options,
           const Control& control) {
  std::vector<Family> families = FamiliesFor(training, options);
  Job job(ForWhole(families[0], training), control);
  return Tuning(job, table, std::move(families), training, options).Run();
}

}  // namespace lamella
