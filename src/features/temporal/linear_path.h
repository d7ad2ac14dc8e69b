#pragma once

#include <span>
#include <string>
#include <vector>

#include "features/export/raw_columns.h"
#include "features/rows.h"
#include "features/target_encoder.h"
#include "features/temporal/series_encoder.h"

namespace lamella {

// For each target, the least-squares line through some columns of numbers. It is computed in double
// from the cells themselves, so it follows a trend beyond the range that a learner has seen.
struct LinearPath {
  std::vector<std::string> columns;  // none if there is no path
  std::vector<double> means;         // of those. A gap counts as its mean
  std::vector<double> weights;       // targets x (columns + 1), with the target's mean last

  // After the targets it follows the rule's other numbers, which a long forecast needs. All of them
  // count in their sizes, if the rule is relative.
  static LinearPath Fit(const Table& table, const Rows& rows, std::vector<std::string> columns,
                        std::vector<TargetValues> targets, const SeriesEncoder& rule);

  // What is left of one of those for a learner, in every row.
  [[nodiscard]] TargetValues Remainder(const SeriesEncoder& rule, const Table& table,
                                       const TargetValues& values, std::size_t target) const;
  // The inverse, for some rows.
  void Complete(const SeriesEncoder& rule, const Table& table, const Rows& rows, std::size_t target,
                std::span<double> remainders) const;
  // The export of Complete, before any multiplication by the series' scale.
  [[nodiscard]] ops::Value LowerComplete(const RawColumns& raw, std::size_t target,
                                         ops::Value remainder) const;

  [[nodiscard]] std::span<const double> WeightsOf(std::size_t target) const {
    return std::span(weights).subspan(target * (columns.size() + 1), columns.size() + 1);
  }

 private:
  // Zeros if there is no path.
  [[nodiscard]] std::vector<double> At(const Table& table, const Rows& rows,
                                       std::size_t target) const;
};

}  // namespace lamella
