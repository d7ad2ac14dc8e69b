#include "net/layers/route.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace lamella::net {

using kernels::kPanel;

void Route::Add(std::size_t from, std::size_t to, std::size_t count) {
  const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  while (count > 0) {
    const std::size_t from_col = from % from_cols_;
    const std::size_t to_col = to % to_cols_;
    const std::size_t piece = std::min({count, from_cols_ - from_col, to_cols_ - to_col,
                                        kPanel - from_col % kPanel, kPanel - to_col % kPanel});
    runs_.push_back(
        {narrow(from_col / kPanel), narrow(from / from_cols_ * kPanel + from_col % kPanel),
         narrow(to_col / kPanel), narrow(to / to_cols_ * kPanel + to_col % kPanel), narrow(piece)});
    from += piece;
    to += piece;
    count -= piece;
  }
}

void Route::Compact() {
  std::ranges::sort(runs_, {},
                    [](const kernels::CopyRun& run) { return std::pair(run.to_panel, run.to); });
  std::vector<kernels::CopyRun> merged;
  for (const kernels::CopyRun& run : runs_) {
    kernels::CopyRun* last = merged.empty() ? nullptr : &merged.back();
    if (last != nullptr && last->from_panel == run.from_panel && last->to_panel == run.to_panel &&
        last->from + last->count == run.from && last->to + last->count == run.to) {
      last->count += run.count;
    } else {
      merged.push_back(run);
    }
  }
  runs_ = std::move(merged);
}

ops::Value Route::Lower(ops::Value from, std::size_t rows) const {
  const auto number = [](std::size_t panel, std::size_t at, std::size_t cols) {
    return at / kPanel * cols + panel * kPanel + at % kPanel;
  };
  std::vector<std::int32_t> indices(rows * to_cols_, -1);
  for (const kernels::CopyRun& run : runs_) {
    for (std::size_t i = 0; i < run.count; ++i) {
      indices.at(number(run.to_panel, run.to + i, to_cols_)) =
          static_cast<std::int32_t>(number(run.from_panel, run.from + i, from_cols_));
    }
  }
  return Gather(from, std::move(indices));
}

}  // namespace lamella::net
