#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/train/fitting.h"
#include "selection/families.h"
#include "selection/folds.h"

namespace lamella {

inline constexpr std::string_view kTooSlow = "too slow";  // as a runner's fault

// With the share of its time that a job has used.
Progress ProgressOf(const Job& job, std::string stage);

// How a trial did on one fold.
struct Lap {
  Predicted predicted;
  double loss = 0;
  double seconds = 0;
  std::size_t members = 1;
  bool hurried = false;  // by its limit
};

// A family's learner with some settings.
struct Runner {
  std::size_t family = 0;
  Settings settings;
  std::vector<std::optional<Lap>> laps;  // for each fold
  std::string fault;

  [[nodiscard]] std::size_t done() const;              // laps, from the first on
  [[nodiscard]] double Loss(std::size_t folds) const;  // the mean over the first so many
  [[nodiscard]] double Seconds() const;
};

// Runners that differ only along their family's path, in its order, on one fold.
struct Heat {
  std::vector<std::size_t> runners;
  std::size_t fold = 0;
};

// Trials of some families on the same folds. Whoever decides which are to run holds the lock to
// read or change the public fields, unless no heat is on.
class Race {
 public:
  // Keeps references to the job and the data.
  Race(Job& job, const Labelled& data, std::vector<Family> entered, const TuneOptions& options);

  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] const Labelled& data() const { return data_; }
  [[nodiscard]] std::size_t folds() const { return splits_.size(); }
  [[nodiscard]] const Split& split(std::size_t fold) const { return splits_[fold]; }
  [[nodiscard]] const std::string& method() const { return method_; }
  [[nodiscard]] std::size_t lanes() const { return lanes_; }
  [[nodiscard]] bool probabilities() const { return probabilities_; }  // whether all give them
  [[nodiscard]] const SelectionMetric& judge(std::size_t fold) const { return judges_[fold]; }

  // Of the first so many folds in turn.
  [[nodiscard]] Rows RowsOf(std::size_t folds) const;
  [[nodiscard]] Predicted PredictionsOf(const Runner& runner, std::size_t folds) const;
  [[nodiscard]] SelectionMetric SelectionMetricFor(const Rows& rows) const;

  [[nodiscard]] TrainOptions OptionsOf(const Runner& runner) const;

  // Returns its number, or that of the same one if it is there.
  std::size_t Enter(std::size_t family, const Settings& settings);
  [[nodiscard]] bool Has(std::size_t family, const Settings& settings) const;

  // Groups runners into heats.
  [[nodiscard]] std::vector<Heat> HeatsOf(std::vector<std::size_t> chosen, std::size_t fold) const;

  // It takes the lock itself. A fit that takes over `most` seconds is too slow, unless it is a
  // net's, which hurries. One that the job's clock cuts at `deadline` counts for nothing.
  void Run(const Heat& heat, double most, double deadline, const Control& control);

  Progress Describe();  // it takes the lock too

  const std::vector<Family> families;
  std::mutex mutex;
  std::vector<Runner> runners;
  std::vector<Settings> centres;  // for each family: its defaults, once a fit has resolved them
  std::optional<Model> best;      // on the first fold
  std::exception_ptr first_fault;
  std::function<void()> on_lap = [] {};  // called under the lock

 private:
  bool RunLap(std::size_t index, const Fitting& fitting, std::size_t fold, Attempt attempt,
              bool by_deadline, double set_up);
  void Retire(std::span<const std::size_t> indices, std::string_view fault);

  Job& job_;
  const Labelled& data_;
  std::vector<TargetEncoder> targets_;  // with the class shares of all its rows
  std::optional<Metric> metric_;
  bool probabilities_ = true;
  std::vector<double> class_weights_;
  std::vector<Split> splits_;
  std::vector<SelectionMetric> judges_;
  std::string method_;
  std::size_t lanes_;
  std::map<std::pair<std::size_t, Settings>, std::size_t> numbers_;
  double best_loss_ = 0;
};

}  // namespace lamella
