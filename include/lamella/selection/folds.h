#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

enum class Splitting {
  kStratified,  // at random, with each class spread evenly
  kShuffled,
  kForward,  // each fold is predicted from the rows before it
};

// How rows are dealt into folds. Those of one TrainOptions::group stay together.
struct FoldOptions {
  static constexpr std::int64_t kLeaveOneOut = 0;

  std::optional<std::int64_t> count;
  std::optional<Splitting> split;
  std::string order_by;  // the column that orders the rows, and so makes the split forward

  std::vector<Option> Declare();
};

}  // namespace lamella
