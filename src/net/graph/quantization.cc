#include "net/graph/quantization.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace lamella::net {
namespace {

// Quantizes each column of a row-major matrix with a scale of its own.
void RoundColumns(std::span<float> matrix, std::size_t columns) {
  for (std::size_t column = 0; column < columns; ++column) {
    double step = 0;
    for (std::size_t at = column; at < matrix.size(); at += columns) {
      step = std::max(step, std::abs(matrix[at]) / 127.0);
    }
    for (std::size_t at = column; step > 0 && at < matrix.size(); at += columns) {
      matrix[at] = static_cast<float>(std::round(matrix[at] / step) * step);
    }
  }
}

}  // namespace

bool QuantizeToInt8(Tensors& tensors) {
  bool found = false;
  for (auto& [name, tensor] : tensors) {
    const bool tables = name.ends_with("embedding.tables");
    if (!(name.starts_with("net.") || name.starts_with("cell.")) ||
        !(tables || name.ends_with(".weight"))) {
      continue;
    }
    const std::span values(std::get<std::vector<float>>(tensor.values));
    const std::size_t each = tables ? values.size() / tensor.shape[0] : tensor.shape.back();
    for (std::size_t first = 0; first < values.size(); first += each) {
      RoundColumns(values.subspan(first, each), tables ? tensor.shape.back() : 1);
    }
    found = true;
  }
  return found;
}

}  // namespace lamella::net
