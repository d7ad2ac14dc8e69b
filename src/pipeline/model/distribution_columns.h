#pragma once

// The columns that --interval, --quantiles and --exceed add for each regression target, in
// `predict` and in exports.

#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"
#include "pipeline/model/predictions.h"

namespace lamella {

struct DistributionColumns {
  std::optional<double> interval;
  std::vector<double> quantiles;
  std::vector<double> exceed;

  [[nodiscard]] bool empty() const { return !interval && quantiles.empty() && exceed.empty(); }

  // Throws Error unless the model can give them.
  void Check(const ModelInfo& model) const;

  // Both list one target's columns in the same order, and none if it has classes.
  [[nodiscard]] std::vector<std::string> Names(const ModelInfo& model, std::size_t target) const;
  [[nodiscard]] std::vector<std::vector<double>> Values(const Distributions& distributions) const;

  // Values() in the export IR, for one row. Requires that `exceed` is empty.
  [[nodiscard]] std::vector<ops::Value> Lower(const DistributionModel& model, ops::Value row) const;
};

// These declare --interval and --quantiles.
Option BindInterval(std::optional<double>& interval);
Option BindQuantiles(std::vector<double>& levels);

}  // namespace lamella
