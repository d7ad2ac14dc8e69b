#pragma once

#include <string>

#include "pipeline/train/fitting.h"

namespace lamella {

// Keeps the attributes that --select chooses on the fitting's own rows, in at most this share of
// the time that is left. Returns a note on them, which is empty without that option.
std::string SelectAttributes(Fitting& fitting, double share_of_time);

}  // namespace lamella
