#pragma once

// The rows that a fit must not learn from, because an input or a regression target is an outlier.
// Such a row gets a weight of zero in the loss. It is still predicted, and counts in every score.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "features/value_range.h"
#include "pipeline/model/preprocessor.h"

namespace lamella {

class OutlierRows {
 public:
  enum class Search {
    kNone,       // it only finds the ranges
    kColumns,    // for values far from the others of their column
    kResiduals,  // for those, and for a row far from the line through the others
  };

  OutlierRows() = default;

  // Reads these rows of the model's inputs and targets, and names each outlier in `notes`.
  OutlierRows(const Preprocessor& model, const Table& table, const Rows& rows, Search search,
              ThreadPool& pool, EncodingWarnings& notes);

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] bool HasOutlier(const std::string& column) const {
    return columns_.contains(column);
  }

  // Those of `rows` that have no outlier.
  [[nodiscard]] Rows Others(const Rows& rows) const;

  // Widens the range of each numeric input by the values that were read, outliers aside.
  void WidenRanges(InputEncoder& inputs) const;

  // Gives no weight to the rows with an outlier. `examples` must be the encoded `rows`.
  void LeaveOut(const Rows& rows, Examples& examples) const;

 private:
  std::set<std::uint32_t> rows_;
  std::set<std::string> columns_;
  std::vector<ValueRange> ranges_;  // for each input
};

// Sets the regression targets of the rows without weight to zero, and caps their inputs. Otherwise
// a huge value could overflow a loss before the weight cancels it.
void BoundUnweightedRows(Examples& examples);

}  // namespace lamella
