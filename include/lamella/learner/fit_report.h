#pragma once

// What a learner reports about a fit: why it stopped, how long it took, and its loss curves.

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

// Why a fit ended.
enum class StopReason {
  kEpochs,         // all the planned epochs were run
  kEarlyStopping,  // the validation loss stopped improving
  kSmallError,     // the training loss fell below --stop-error
  kNoChange,       // the training loss changed by less than --tolerance
  kSeparated,      // an online learner made no mistake in a whole epoch
  kConverged,      // a convex solver met its optimality conditions to within --tolerance

  // With these reasons the fit fell short.
  kStepLimit,  // a solver reached its limit of iterations
  kStalled,    // rounding errors kept a solver from making progress
  kTimeLimit,
  kInterrupted,
  kBadInput,  // a stream had a bad line, and the model has only the rows before it
  kDiverged,
};

// Returns the reason as one word, such as "early_stopping".
std::string_view Name(StopReason reason);

// Returns whichever of two reasons is further from success.
constexpr StopReason Worse(StopReason a, StopReason b) {
  using enum StopReason;
  for (const StopReason worst :
       {kDiverged, kBadInput, kInterrupted, kTimeLimit, kStalled, kStepLimit, kConverged,
        kSeparated, kNoChange, kSmallError, kEarlyStopping}) {
    if (a == worst || b == worst) return worst;
  }
  return a;
}

// Returns whether a fit ended before it met its own stopping criterion.
constexpr bool FellShort(StopReason reason) {
  return Worse(reason, StopReason::kConverged) != StopReason::kConverged;
}

// Returns whether a fit was ended by an interruption, bad input or divergence.
constexpr bool WasAborted(StopReason reason) {
  return Worse(reason, StopReason::kTimeLimit) != StopReason::kTimeLimit;
}

// A summary of one fit.
struct FitReport {
  StopReason stop = StopReason::kEpochs;
  int epochs = 0;                  // epochs finished; an SVM has none
  int kept_epoch = 0;              // the epoch whose weights the model has, which may be unfinished
  double seconds = 0;              // spent learning, without reading, encoding and scoring
  std::size_t members = 1;         // the number of nets in an ensemble
  std::vector<std::size_t> steps;  // a solver's iterations for each target or pair of classes
};

// A sample of a net's --trace, as charts with one line for each unit or weight.
struct History {
  struct Chart {
    std::string title;
    std::vector<std::string> lines;  // their names
    std::vector<double> values;      // epochs x lines
  };

  std::vector<double> epochs;  // at which all the charts have values
  std::vector<Chart> charts;
};

// A net's mean loss after each epoch. For regression it is measured on the scaled target.
struct LossCurves {
  std::vector<double> training;
  std::vector<double> validation;  // empty if no rows were held out
  History history;                 // empty unless the fit was traced
};

}  // namespace lamella
