#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "features/raw_columns.h"
#include "ir/program.h"
#include "pipeline/model/model_parts.h"

namespace lamella {

// A whole model as a program, from raw values to its answers. For a series or sequences that is one
// step. The outputs are each target's prediction and then any ratings, and last any state.
struct Expressed {
  // Keeps a reference to the model. Throws UsageError for a kernel function of the caller's.
  explicit Expressed(const ModelParts& model);
  Expressed(const Expressed&) = delete;
  Expressed& operator=(const Expressed&) = delete;

  ops::Program program;
  RawColumns columns;
};

// Just those, which is far less work.
RawColumns ColumnsOf(const ModelParts& model, ops::Program& program);

// With the weights of its nets as a byte can hold them. Throws UsageError if it has none.
Model RoundedToBytes(const Model& model);

// A copy in which the model, or each of its members, has been changed.
Model WithEachChanged(const Model& model, const std::function<void(ModelParts&)>& change);

}  // namespace lamella
