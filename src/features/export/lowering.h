#pragma once

// Lowers the encoding of a row to the export IR (ir/program.h), so that an exported model takes raw
// cells. LoweredInputs is to ColumnEncoder::Lower what InputWriter is to ColumnEncoder::Encode: it
// collects each column's numbers, category codes and sparse inputs, in the order of the features.

#include <cstddef>
#include <vector>

#include "features/export/raw_columns.h"
#include "features/input_encoder.h"
#include "features/scaler.h"
#include "features/temporal/calendar.h"
#include "ir/program.h"

namespace lamella {

class LoweredInputs {
 public:
  LoweredInputs(const RawColumns& raw, double text_norm) : raw_(raw), text_norm_(text_norm) {}

  [[nodiscard]] const RawColumns& raw() const { return raw_; }
  // The Euclidean norm that a cell of text is scaled to.
  [[nodiscard]] double text_norm() const { return text_norm_; }

  // Adds unscaled numbers. Finish scales all of them at once, which keeps the program short.
  void AddNumbers(ops::Value values, const Scaler& scaler);
  // Adds the index of the active input in each of some one-hot groups, or -1 for none.
  void AddCategory(ops::Value codes) { codes_.push_back(codes); }
  void AddSparse(ops::Value values) { sparse_.push_back(values); }

  ops::Row Finish(const InputShape& shape) &&;

 private:
  [[nodiscard]] ops::Value ScaledNumbers() const;

  const RawColumns& raw_;
  double text_norm_;
  std::vector<ops::Value> numbers_;
  std::vector<ops::Value> codes_;
  std::vector<ops::Value> sparse_;
  // The fields of the scaler of each number.
  std::vector<double> centres_;
  std::vector<double> scales_;
  std::vector<double> gains_;
  std::vector<double> compressed_;
};

// InputEncoder::Encode, for one row.
ops::Row Lower(const InputEncoder& encoder, const RawColumns& columns);

// Scaler::Inverse, in double precision.
ops::Value LowerInverse(const Scaler& scaler, ops::Value z);

// StepIn, which gives a timestamp's month, weekday or hour. A missing value gives -1.
ops::Value LowerStepIn(Cycle cycle, ops::Value seconds);

}  // namespace lamella
