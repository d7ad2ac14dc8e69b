#pragma once

// Converts input gradients, the derivatives of a regression target with respect to numeric columns,
// between the data's units and a learner's scaled ones. Training can be given known gradients to
// fit, and a net can report its own. The option for both is --slopes.

#include <string>
#include <vector>

#include "pipeline/model/single_model.h"

namespace lamella {

// One item of train's --slopes, written COLUMN=INPUT or COLUMN=TARGET:INPUT. It says that `column`
// holds the target's derivative with respect to the input `along`.
struct KnownGradient {
  std::string column;
  std::string along;

  // Throws UsageError if an item is malformed.
  static std::vector<KnownGradient> Parse(std::span<const std::string> items);
};

// Adds the known gradients in those columns to `examples`, which `model` encoded from `rows`.
void AddTargetGradients(std::span<const KnownGradient> items, const Preprocessor& model,
                        const Table& table, const Rows& rows, EncodingWarnings& warnings,
                        Examples& examples);

// Returns a name for the derivative of each regression target with respect to each numeric column.
// Throws UsageError if the model cannot give any.
std::vector<std::string> InputGradientNames(const ModelImpl& model);

// Returns rows x InputGradientNames() derivatives, with NaN where the input is missing.
std::vector<double> InputGradientsAt(const ModelImpl& model, const Table& table, ThreadPool& pool,
                                     EncodingWarnings& warnings);

}  // namespace lamella
