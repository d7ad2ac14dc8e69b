#pragma once

// ReadMode tells a Reader (data/readers/reader.h) what kind of column to make of a file's field.

namespace lamella {

enum class ReadMode {
  kSkip,  // the field is not stored
  kNumber,
  kZeroOrOne,  // numbers, where words for false and true count as 0 and 1
  kText,
  kInfer,  // numbers if the field is mostly numbers, and otherwise text
  kLabel,  // text, so that classes keep their spelling, unless it is plainly a regression target
};

}  // namespace lamella
