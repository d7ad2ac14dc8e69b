#pragma once

// Lowers the encoding of a row to the export IR (ir/program.h), so that an exported model takes raw
// cells. LoweredInputs is to ColumnEncoder::Lower what InputWriter is to ColumnEncoder::Encode: it
// collects each column's numbers, category codes and sparse inputs, in the order of the features.

#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "features/export/raw_columns.h"
#include "features/input_encoder.h"
#include "features/scaler.h"
#include "features/temporal/calendar.h"
#include "ir/program.h"

namespace lamella {

struct LoweredInputs {
  const RawColumns& raw;
  double text_norm;  // the Euclidean norm that a cell of text is scaled to

  // The numbers stay unscaled until all can be scaled at once, which keeps the program short.
  std::vector<ops::Value> numbers;
  std::vector<Scaler> scalers;  // one for each element of the numbers
  // The index of the active input in each of some one-hot groups, or -1 for none.
  std::vector<ops::Value> codes;
  std::vector<ops::Value> sparse;
  ops::Value exposure;  // empty if the model has none

  void AddNumbers(ops::Value values, const Scaler& scaler) {
    numbers.push_back(values);
    scalers.resize(scalers.size() + values.width, scaler);
  }
};

// Returns operations that do what InputEncoder::Encode does, for one row.
ops::Row Lower(const InputEncoder& encoder, const RawColumns& columns);

// Applies Scaler::Inverse to each element, with its own scaler.
ops::Value LowerInverse(std::span<const Scaler> scalers, ops::Value z);

// Returns operations that give a timestamp's month, weekday or hour, as StepIn does. A missing
// value gives -1.
ops::Value LowerStepIn(Cycle cycle, ops::Value seconds);

// Exported C code carries a few made-up rows and the library's predictions for them, and checks
// itself against those. SelfTestCells helps an encoder make up its column of those rows. The values
// vary by row and by column, and the last row has missing or unknown values.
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

  // A column of such numbers.
  [[nodiscard]] NumberColumn Numbers(const Scaler& scaler) const {
    NumberColumn cells;
    for (std::size_t row = 0; row < kRows; ++row) {
      cells.values.push_back(Number(scaler, row, complete ? 2 * position + 1 : position));
    }
    return cells;
  }

  // A column that cycles through word(0) to word(count - 1).
  [[nodiscard]] TextColumn Words(std::size_t count,
                                 const std::function<std::string(std::size_t)>& word) const {
    return TextColumn::Of(kRows, [&](std::size_t row) -> std::string {
      if (row + 1 == kRows || count == 0) return position % 2 == 0 ? "" : "unknown word";
      return word((row + position) % count);
    });
  }
};

}  // namespace lamella
