#pragma once

// Lowers a whole model to the export IR, from which the ONNX and C writers work.

#include "features/export/raw_columns.h"
#include "ir/program.h"
#include "pipeline/model/distribution_columns.h"
#include "pipeline/model/model_impl.h"

namespace lamella {

// A program that maps the raw values of one row to the model's predictions. For a time series or a
// sequence it computes one step. Its outputs are each target's prediction, followed by its class
// scores or else by the `added` columns, and last the next state, if there is one.
struct LoweredModel {
  // Keeps a reference to the model. Throws UsageError if the model has a custom kernel function.
  LoweredModel(const ModelImpl& model, const DistributionColumns& added);
  LoweredModel(const LoweredModel&) = delete;
  LoweredModel& operator=(const LoweredModel&) = delete;

  ops::Program program;
  RawColumns columns;  // the program's inputs
};

// Declares only the inputs of such a program, which is far less work.
RawColumns ColumnsOf(const ModelImpl& model, ops::Program& program,
                     const DistributionColumns& added = {});

// Returns a copy whose nets have their weights quantized to int8. Throws UsageError if the model
// has no net.
Model QuantizedCopy(const Model& model);

}  // namespace lamella
