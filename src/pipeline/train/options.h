#pragma once

// Works with the options of training through their declarations, so that no second list of option
// names has to be kept in step with Declare().

#include <vector>

#include "lamella/base/options.h"
#include "lamella/pipeline/train.h"

namespace lamella {

// Returns the options of a struct that differ from their defaults, among those that `declare`
// binds. By default that is all of them.
template <class Options>
Settings ChangedOptions(
    const Options& options,
    std::vector<Option> (*declare)(Options&) = [](Options& own) { return own.Declare(); }) {
  Options defaults;
  Options given = options;
  const Settings usual = Values(declare(defaults));
  Settings changed = Values(declare(given));
  std::erase_if(changed,
                [&](const auto& option) { return usual.at(option.first) == option.second; });
  return changed;
}

// What a model records in ModelInfo::preparation: the options that shaped it apart from the
// learner's own, where they differ from their defaults.
Settings RecordedOptions(const TrainOptions& options);

// For --continue: gives `options` the learner, targets and scaling of the model in `options.from`,
// and those of its learner settings that are not given anew, so that new rows are encoded as its
// first were. Throws UsageError if the model cannot be continued, or the options would change its
// columns.
void InheritFromModel(TrainOptions& options);

}  // namespace lamella
