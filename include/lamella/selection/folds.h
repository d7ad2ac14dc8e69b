#pragma once

// FoldOptions say how CrossValidate() and Tune() divide the rows into folds.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

enum class Splitting {
  kStratified,  // at random, with each class spread evenly
  kShuffled,    // at random, regardless of class
  kForward,     // each fold is predicted from the rows before it
};

// Rows with the same value of TrainOptions::group are always in the same fold.
struct FoldOptions {
  static constexpr std::int64_t kLeaveOneOut = 0;

  std::optional<std::int64_t> count;  // the number of folds, or kLeaveOneOut. The default is 5
  std::optional<Splitting> split;     // by default stratified, or forward with `order_by`
  std::string order_by;               // a column of dates or numbers that puts the rows in order

  std::vector<Option> Declare();
};

}  // namespace lamella
