#pragma once

// What a model predicts for each of its targets. A target's encoder chooses the OutputSpec, and
// learners build their outputs from it: a net makes one head for each, which holds the loss and
// turns logits into predictions (net/heads.h).

#include <cstddef>
#include <span>
#include <vector>

namespace lamella {

// The kind and the size of the prediction for one target.
class OutputSpec {
 public:
  enum class Kind {
    kPoint,    // regression: one number, on the scale of the encoded target
    kClasses,  // classification: a probability, or else a score, for each class
  };

  static OutputSpec Point() { return {Kind::kPoint, 0}; }
  static OutputSpec Classes(std::size_t count) { return {Kind::kClasses, count}; }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_classification() const { return kind_ == Kind::kClasses; }
  // The number of classes. A regression target has none.
  [[nodiscard]] std::size_t classes() const { return classes_; }

  // The number of floats that a predictor writes for this target in each row.
  [[nodiscard]] std::size_t Width() const { return is_classification() ? classes_ : 1; }

  bool operator==(const OutputSpec&) const = default;

 private:
  OutputSpec(Kind kind, std::size_t classes) : kind_(kind), classes_(classes) {}

  Kind kind_;
  std::size_t classes_;
};

// One OutputSpec for each target of a model, in order.
using OutputSpecs = std::vector<OutputSpec>;

// The number of floats that a predictor writes for a row. The targets follow one another.
inline std::size_t OutputWidth(std::span<const OutputSpec> outputs) {
  std::size_t width = 0;
  for (const OutputSpec& output : outputs) width += output.Width();
  return width;
}

}  // namespace lamella
