#pragma once

// Chooses attributes by trying the learner itself on folds of a fitting's rows.

#include <optional>
#include <span>
#include <vector>

#include "pipeline/train/fitting.h"

namespace lamella {

struct Wrapped {
  std::vector<Attribute> attributes;
  bool in_time = true;
};

// Forward or backward, as the job's options say. `attributes` are all those of the fitting.
Wrapped Wrap(const Fitting& fitting, std::span<const Attribute> attributes,
             std::optional<double> seconds);

}  // namespace lamella
