#include "net/layers/route.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace lamella::net {

using kernels::kPanel;

void RouteBuilder::Add(std::size_t from, std::size_t to, std::size_t count) {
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

Route RouteBuilder::Finish() {
  std::ranges::sort(runs_, {},
                    [](const kernels::CopyRun& run) { return std::pair(run.to_panel, run.to); });
  Route route;
  for (const kernels::CopyRun& run : runs_) {
    kernels::CopyRun* last = route.empty() ? nullptr : &route.back();
    if (last != nullptr && last->from_panel == run.from_panel && last->to_panel == run.to_panel &&
        last->from + last->count == run.from && last->to + last->count == run.to) {
      last->count += run.count;
    } else {
      route.push_back(run);
    }
  }
  return route;
}

Route Unfolding(const MapShape& map, std::size_t cols, const Slide& across, const Slide& down) {
  const std::size_t line = across.size * map.channels;
  RouteBuilder route(cols, down.size * line);
  std::size_t to = 0;
  // These count from the start of the margin.
  for (std::size_t top = 0; top / down.stride < down.StopsIn(map.height); top += down.stride) {
    for (std::size_t left = 0; left / across.stride < across.StopsIn(map.width);
         left += across.stride) {
      const std::size_t first = std::max(left, across.Margin());
      const std::size_t end = std::min(left + across.size, map.width + across.Margin());
      for (std::size_t y = top; y < top + down.size; ++y, to += line) {
        if (y < down.Margin() || y >= map.height + down.Margin()) continue;
        route.Add(((y - down.Margin()) * map.width + first - across.Margin()) * map.channels,
                  to + (first - left) * map.channels, (end - first) * map.channels);
      }
    }
  }
  return route.Finish();
}

}  // namespace lamella::net
