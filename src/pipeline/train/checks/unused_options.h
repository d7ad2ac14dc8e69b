#pragma once

#include <string>
#include <vector>

#include "pipeline/train/job.h"

namespace lamella {

// A note for each option of the job that could not affect this model, such as --hash without a
// column of text. These are not refused, because one command may serve many tables, or every cell
// of a grid.
std::vector<std::string> NotesOnUnusedOptions(const Job& job, const ModelInfo& model);

}  // namespace lamella
