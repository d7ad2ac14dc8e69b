#pragma once

// How a learner wants its inputs and targets encoded. Each learner states an EncodingSpec, and the
// column encoders are fitted to suit it, so no encoder needs to know which learner it serves.

#include <cstddef>

#include "features/output_spec.h"

namespace lamella {

// How numeric columns become inputs.
enum class NumberEncoding {
  kCompressed,    // standardised, with long tails compressed
  kAffine,        // only shifted and scaled, so that a linear model stays linear in the raw data
  kBinned,        // one-hot bins, for a learner that reads every input as 0 or 1
  kRaw,           // never scaled, because the options give weights in the data's own units
  kKernelMatrix,  // never scaled, because they are kernel values with the training rows
};

// Whether inputs that never vary in the training rows are kept.
enum class ConstantInputs {
  kDropped,
  kKeptIfUnscaled,  // with --scale no, so that the weights line up with the columns of the file
  kKept,            // because the learner's options refer to inputs by name or position
};

// Which statistics give the centre and the scale of a regression target.
enum class TargetScaling {
  kStandard,
  kRobust,  // statistics that outliers cannot move, for a loss that also resists outliers
};

struct EncodingSpec {
  NumberEncoding numbers = NumberEncoding::kCompressed;
  ConstantInputs constants = ConstantInputs::kDropped;
  TargetScaling target_scaling = TargetScaling::kStandard;
  RegressionSpec regression;
  // False for a model without an intercept, since centring the data would bring an intercept back.
  bool centre = true;
  std::size_t max_terms = 250'000;    // the default size of a text column's vocabulary
  std::size_t max_categories = 1000;  // a categorical column keeps this many of its commonest

  // Whether every input of the file is kept in its place, given the value of --scale.
  [[nodiscard]] bool KeepsAllInputs(bool scale) const {
    return constants == ConstantInputs::kKept ||
           (constants == ConstantInputs::kKeptIfUnscaled && !scale);
  }
};

}  // namespace lamella
