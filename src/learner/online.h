#pragma once

// Learners that take a row at a time, and so need not hold them all.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "learner/learner.h"

namespace lamella {

// A change of the weights of a single target.
struct Update {
  std::optional<std::size_t> row;   // of the examples. A batch that ends with the epoch has none
  std::span<const double> weights;  // after it
};

struct OnlineSetup {
  static constexpr std::size_t kRowsInSample = 4096;  // more are of no use

  const Examples& sample;  // rows like those to come
  // How many there are. It is unknown in a pure pass, which has a single epoch.
  std::optional<std::size_t> rows;
  std::span<const double> class_weights;     // or none
  const Predictor* from = nullptr;           // an earlier fit of this learner, to go on from
  std::function<void(const Update&)> trace;  // or none
  bool scaled = false;  // whether the inputs have been brought to sizes of about 1
};

// A fit in progress. Any thread may call it, but one at a time.
class OnlineFit {
 public:
  virtual ~OnlineFit() = default;

  [[nodiscard]] virtual int epochs() const = 0;  // that are planned
  [[nodiscard]] virtual bool HasProbabilities() const = 0;

  // The examples must last until the next are loaded, or until the fit is finished.
  virtual void Load(const Examples& examples) = 0;

  // Learns from these of the loaded rows, in turn. Unless `forecasts` is empty, it gets the outputs
  // that each row had just before.
  virtual void Learn(std::span<const std::uint32_t> rows, std::span<float> forecasts) = 0;

  // Returns a reason if another epoch would bring nothing.
  virtual std::optional<StopReason> EndEpoch() = 0;

  // Between epochs.
  virtual void Serialize(Archive& archive) = 0;

  // Judged on some of the loaded rows.
  [[nodiscard]] virtual bool HasDiverged() = 0;

  // The report is left to the caller. There is no predictor if it has diverged.
  virtual FittedPredictor Snapshot() = 0;

  // Of those that an Update holds.
  [[nodiscard]] virtual std::vector<std::string> WeightNames(
      const InputNamer& name_of, std::span<const std::string> classes) const = 0;
};

class OnlineLearner : public Learner, public Resumable, public Traceable {
 public:
  [[nodiscard]] virtual bool keeps_order() const = 0;
  // Whether --epochs asks for more than one.
  [[nodiscard]] virtual bool repeats() const = 0;

  // Keeps a reference to this learner, and to nothing of the setup.
  [[nodiscard]] virtual std::unique_ptr<OnlineFit> Start(const OnlineSetup& setup) const = 0;
};

}  // namespace lamella
