#include "pipeline/train/training.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/feature_selection/select.h"
#include "pipeline/train/restarts.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestRowsToSplit = 30;
constexpr std::size_t kMostTrainingRowsScored = 20'000;
constexpr std::size_t kFewestRowsScored = 128;

std::size_t RowsToHoldOut(const TrainOptions& options, std::size_t rows) {
  if (const double* fraction = std::get_if<double>(&options.validation)) {
    return std::lround(*fraction * static_cast<double>(rows));
  }
  if (rows < kFewestRowsToSplit) return 0;
  return std::max(rows / 10, std::min<std::size_t>(rows / 5, 200));
}

// Its steps come in the order in which they are declared.
class Training {
 public:
  Training(Job& job, const Labelled& data)
      : job_(job),
        options_(job.options),
        data_(data),
        by_folds_(job.traits.validation == ValidationUse::kFolds &&
                  std::holds_alternative<std::monostate>(options_.validation) &&
                  data.rows.size() >= kFewestRowsToSplit),
        watches_(job.traits.UsesValidation() && !by_folds_) {}

  Trained Run() {
    Split split = HoldOut();
    // The blends and intervals of a forecast hold only for the fit on which they were measured.
    const bool refits = !watches_ && !job_.series && split.validation.size() > 0;
    Fit fit = FitTo(split, refits, job_.doubts);
    Trained trained{
        .model = Model(fit.model), .source = data_.table.source(), .rows = data_.table.rows()};
    try {
      if (fit.report.stop != StopReason::kInterrupted) {
        Score(fit, split, trained);
        if (refits) trained.refitted = Refit(fit);
      }
    } catch (const Interrupted&) {
      fit.report.stop = StopReason::kInterrupted;
    }
    trained.model = Model(fit.model);
    trained.fit = std::move(fit.report);
    trained.progressive = std::move(fit.progressive);
    trained.restarts = std::move(fit.restarts);
    trained.support = std::move(fit.support);
    Append(job_.notes, fit.notes);
    return trained;
  }

 private:
  // Empty if nothing is held out: a copy of all the rows would be large.
  Split HoldOut() {
    const Rows& rows = data_.rows;
    const double* fraction = std::get_if<double>(&options_.validation);
    // Columns that were chosen on all the rows would flatter any fold of them.
    const bool needed = by_folds_ ? options_.select && job_.scores : watches_;
    if (!(fraction != nullptr ? *fraction > 0 : needed) || job_.ValidationFile() != nullptr) {
      return job_.hold_out ? job_.hold_out(0) : Split();
    }
    const std::size_t wanted = RowsToHoldOut(options_, rows.size());
    Split split = job_.hold_out
                      ? job_.hold_out(*fraction)
                      : SplitOff(rows, wanted, data_.strata(), data_.groups.get(), options_.seed);
    if (split.validation.size() == 0) NoteTooFew(data_.groups && wanted > 0 ? "groups" : "rows");
    return split;
  }

  void NoteTooFew(std::string_view what) {
    job_.notes.push_back(fmt::format("held nothing out, since there are too few {}", what));
  }

  // With `again`, a second fit is to come, and may need to choose its columns too.
  Fit FitTo(Split& split, bool again, std::vector<std::string>& doubts) {
    Fitting fitting(job_, data_, split.training.size() > 0 ? split.training : data_.rows);
    const std::string selected = SelectAttributes(fitting, again ? 0.25 : 0.5);
    ReadValidationFile(fitting.encoders(), split.validation);
    fitting.Encode(held_out(), split.validation, watches_);
    const std::vector<std::string> duplicates = fitting.Screen(by_folds_ && !options_.select);
    Append(job_.notes, duplicates);
    Append(doubts, duplicates);
    Fit fit =
        LearnWithRestarts(fitting, by_folds_, held_out(), watches_ ? split.validation : Rows());
    fit.notes.insert(fit.notes.begin(), fitting.notes().begin(), fitting.notes().end());
    if (!selected.empty()) fit.notes.push_back(selected);
    Append(doubts, fitting.doubts());
    return fit;
  }

  void ReadValidationFile(const Preprocessor& model, Rows& rows) {
    const std::unique_ptr<Reader> reader = job_.OpenValidationFile(model, data_.table.source());
    if (!reader) return;
    const Table& table = file_.emplace(reader->ReadAll(job_.pool));
    LeftOut left_out;
    rows = left_out.WithWeight(table, options_.weight);
    left_out.KeepAnswered(table, ReadTargets(table, model.targets, {}), model.sequences.get(),
                          rows);
    if (rows.size() == 0) Fail("{} has no rows with a target", table.source().name);
    Append(job_.notes, table.source().notes);
    Append(job_.notes, left_out.Notes());
  }

  [[nodiscard]] const Table& held_out() const { return file_ ? *file_ : data_.table; }

  void Score(const Fit& fit, const Split& split, Trained& trained) {
    ModelImpl& model = *fit.model;
    Scorer scorer(model);
    if (split.validation.size() > 0) {
      if (job_.before_score) job_.before_score(model, split);
      scorer.Add(held_out(), split.validation, job_.pool);
    } else if (fit.held_out.size() > 0 && !(options_.select && job_.scores)) {
      scorer.Add(data_.table, fit.held_out, fit.out_of_fold);
      trained.out_of_fold = true;
    } else {
      if (by_folds_ && !options_.select) NoteTooFew(data_.groups ? "groups" : "rows of each class");
      if (job_.scores && options_.scores_training) trained.training = ScoreTraining(fit);
      return;
    }
    scorer.Calibrate(options_.threshold_for, model.info().targets);
    trained.validation = Quiet(scorer.Finish(held_out().source()));
  }

  Evaluation ScoreTraining(const Fit& fit) {
    const auto score = [&](std::size_t most) {
      Scorer scorer(*fit.model);
      scorer.Add(data_.table, data_.rows.Sample(most), job_.pool);
      return Quiet(scorer.Finish(data_.table.source()));
    };
    if (fit.report.stop != StopReason::kTimeLimit) return score(kMostTrainingRowsScored);
    const Stopwatch trial;  // as many as take half a second
    score(kFewestRowsScored);
    return score(kFewestRowsScored *
                 static_cast<std::size_t>(std::clamp(0.5 / trial.Seconds(), 1.0, 16.0)));
  }

  // Encoding these rows for the fit has given all their notes.
  static Evaluation Quiet(Evaluation evaluation) {
    evaluation.notes.clear();
    return evaluation;
  }

  // A fit that is cut short does not replace the one that was scored.
  bool Refit(Fit& scored) {
    std::optional<Fit> second;
    if (scored.report.stop != StopReason::kTimeLimit) {
      Split none;
      std::vector<std::string> said_before;
      second = FitTo(none, false, said_before);
      if (second->report.stop == StopReason::kInterrupted) throw Interrupted();
    }
    if (!second || second->report.stop == StopReason::kTimeLimit) {
      scored.notes.emplace_back("had no time to fit again, so the model lacks the validation rows");
      return false;
    }
    CopyCalibration(scored.model->info().targets, second->model->info().targets);
    scored = std::move(*second);
    return true;
  }

  Job& job_;
  const TrainOptions& options_;
  const Labelled& data_;
  const bool by_folds_;
  const bool watches_;  // whether the learner needs the validation rows
  std::optional<Table> file_;
};

}  // namespace

Trained TrainOnRows(Job& job, const Labelled& data) { return Training(job, data).Run(); }

}  // namespace lamella
