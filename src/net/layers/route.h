#pragma once

#include <cstddef>
#include <vector>

#include "kernels/spatial.h"
#include "lamella/base/map_shape.h"

namespace lamella::net {

// Where the units of one example go from one matrix to another.
using Route = std::vector<kernels::CopyRun>;

// In a matrix of `cols` columns, unit u of an example lies in its row u / cols.
class RouteBuilder {
 public:
  RouteBuilder(std::size_t from_cols, std::size_t to_cols)
      : from_cols_(from_cols), to_cols_(to_cols) {}

  // So many consecutive units.
  void Add(std::size_t from, std::size_t to, std::size_t count);

  // In as few runs as possible.
  Route Finish();

 private:
  std::size_t from_cols_;
  std::size_t to_cols_;
  Route runs_;
};

// How a window moves along one axis of a map.
struct Slide {
  std::size_t size = 1;
  std::size_t stride = 1;
  bool padded = false;

  // Requires that it fits, or is padded.
  [[nodiscard]] std::size_t StopsIn(std::size_t length) const {
    return (length - (padded ? 1 : size)) / stride + 1;
  }
  [[nodiscard]] std::size_t Margin() const { return padded ? (size - 1) / 2 : 0; }
};

// From a map in a matrix of `cols` columns to a row for each stop of a window, with what it sees
// there. What lies beyond the map's edges is not written.
Route Unfolding(const MapShape& map, std::size_t cols, const Slide& across, const Slide& down);

}  // namespace lamella::net
