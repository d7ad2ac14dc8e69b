#pragma once

// Protects every learner from outliers, such as a value that was typed with an extra zero.
// OutlierRows finds the rows in which an input or a regression target is an outlier, and gives
// those rows a weight of zero in the loss. They are still predicted, and count in every score. The
// same pass over the rows finds the range of each numeric input, by which a model later warns of
// extrapolation. A target that is fitted under a log link has no outliers.

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/value_range.h"
#include "pipeline/model/preprocessor.h"

namespace lamella {

class OutlierRows {
 public:
  enum class Search {
    kNone,       // find only the ranges
    kColumns,    // also find values that are far from the others of their column
    kResiduals,  // also find a row that is far from a linear regression through the others
  };

  OutlierRows() = default;

  // Reads the inputs and targets of these rows, and names each outlier in `warnings`.
  OutlierRows(const Preprocessor& encoders, const Table& table, const Rows& rows, Search search,
              ThreadPool& pool, EncodingWarnings& warnings);

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] bool HasOutlier(const std::string& column) const {
    return columns_.contains(column);
  }

  // Returns those of `rows` that have no outlier.
  [[nodiscard]] Rows Inliers(const Rows& rows) const;

  // Widens the range of each numeric input by the values that were read, outliers aside.
  void WidenRanges(InputEncoder& inputs) const;

  // Encodes training rows, with zero weight for those that have an outlier.
  Examples Encode(const Preprocessor& encoders, const Table& table, const Rows& rows,
                  std::span<const double> class_weights, ThreadPool& pool,
                  EncodingWarnings& warnings) const;

  // Gives zero weight to the rows that have an outlier. `examples` must be the encoded `rows`.
  void ZeroWeights(const Rows& rows, Examples& examples) const;

 private:
  std::set<std::uint32_t> rows_;    // that have an outlier
  std::set<std::string> columns_;   // that have an outlier
  std::vector<ValueRange> ranges_;  // for each input
};

// Sets the regression targets of the rows without weight to zero, or to 1 for the gamma loss, and
// caps their inputs. Otherwise a huge value could overflow a loss before the weight cancels it.
void BoundUnweightedRows(Examples& examples);

}  // namespace lamella
