#pragma once

// Exported C code carries a few made-up rows and the library's predictions for them, and checks
// itself against those. SelfTestCells helps an encoder make up its column of those rows. The values
// vary by row and by column, and the last row has missing or unknown values.

#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string>

#include "features/scaler.h"
#include "lamella/data/table.h"

namespace lamella {

struct SelfTestCells {
  static constexpr std::size_t kRows = 4;

  std::size_t position = 0;  // of the column among the others
  bool complete = false;     // whether no number may be missing, as in a precomputed kernel

  // A typical value for `scaler`. In the last row it is NaN if `variant` is even.
  static double Number(const Scaler& scaler, std::size_t row, std::size_t variant) {
    constexpr std::array kStandardScores = {0.3, -0.8, 1.2, -0.1, 3.5};
    if (row + 1 == kRows && variant % 2 == 0) return NAN;
    return scaler.centre +
           scaler.scale * kStandardScores.at((row + 2 * variant) % kStandardScores.size());
  }

  static TextColumn Text(const std::function<std::string(std::size_t row)>& cell_of) {
    TextColumn text;
    for (std::size_t row = 0; row < kRows; ++row)
      text.Add(cell_of(row));
    return text;
  }

  // A column that cycles through word(0) to word(count - 1).
  [[nodiscard]] TextColumn Words(std::size_t count,
                                 const std::function<std::string(std::size_t)>& word) const {
    return Text([&](std::size_t row) -> std::string {
      if (row + 1 == kRows || count == 0) return position % 2 == 0 ? "" : "unknown word";
      return word((row + position) % count);
    });
  }
};

}  // namespace lamella
