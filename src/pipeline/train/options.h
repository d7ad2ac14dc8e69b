#pragma once

// Questions about options that are answered from their declarations, so that no second list of
// option names has to be kept in step with Declare().

#include <span>

#include "lamella/base/options.h"
#include "lamella/pipeline/train.h"

namespace lamella {

// The values of those options in `given` that differ from the same options in `defaults`.
Settings Difference(std::span<const Option> given, std::span<const Option> defaults);

// The options of a struct that differ from their defaults.
template <class Options>
Settings ChangedOptions(Options options) {
  Options defaults;
  return Difference(options.Declare(), defaults.Declare());
}

// What a model records in ModelInfo::preparation: the options that shaped it apart from the
// learner's own, where they differ from their defaults.
Settings RecordedOptions(TrainOptions options);

}  // namespace lamella
