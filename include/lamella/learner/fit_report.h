#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

enum class StopReason {
  kEpochs,         // it ran all the epochs that were planned
  kEarlyStopping,  // the validation loss stopped improving
  kSmallError,     // the training loss fell below --stop-error
  kNoChange,       // the training loss changed by less than --tolerance
  kSeparated,      // an epoch had no mistake
  kConverged,      // the gap of the optimality conditions is within --tolerance

  // From here on it fell short, each more gravely than the last.
  kStepLimit,
  kStalled,  // rounding left the solver nothing to gain
  kTimeLimit,
  kInterrupted,
  kBadInput,  // a stream had a bad line, and it learned from the rows before that
  kDiverged,
};

// The reason as one word, such as "early_stopping".
std::string_view Name(StopReason reason);

// Of two reasons, the one that is further from success.
constexpr StopReason Worse(StopReason a, StopReason b) { return a < b ? b : a; }

struct FitReport {
  StopReason stop = StopReason::kEpochs;
  int epochs = 0;           // epochs finished; an SVM has none
  int kept_epoch = 0;       // the epoch whose weights the model has; it may be an unfinished one
  double seconds = 0;       // the learner alone, without reading, encoding and scoring
  std::size_t members = 1;  // of an ensemble
  std::vector<std::size_t> steps;  // of an SVM's solver, for each boundary
};

// Part of what --trace wrote of a net.
struct History {
  struct Chart {
    std::string title;
    std::vector<std::string> lines;
    std::vector<double> values;  // epochs x lines
  };

  std::vector<double> epochs;
  std::vector<Chart> charts;
};

// A net's mean loss after each epoch. For a quantity it is on the scaled target.
struct LossCurves {
  std::vector<double> training;
  std::vector<double> validation;  // empty if no rows were held out
  History history;                 // empty unless it was traced
};

}  // namespace lamella
