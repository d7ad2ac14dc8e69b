#pragma once

// The Gaussian kernel has a width, sigma, for each input. Inputs that only have a meaning together,
// such as the one-hot inputs of a category, share one. A WidthLayout says which those are.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "features/examples.h"
#include "learner/predictor.h"

namespace lamella::pnn {

// The range of a width. Within it, no exponent can overflow.
inline constexpr double kNarrowest = 1e-60;
inline constexpr double kWidest = 1e60;

class WidthLayout {
 public:
  // The shape must have its columns.
  explicit WidthLayout(const InputShape& shape);

  // The number of widths.
  [[nodiscard]] std::size_t size() const { return groups_.size(); }
  [[nodiscard]] std::span<const std::uint32_t> group_of() const { return group_of_; }
  [[nodiscard]] std::size_t FirstInput(std::size_t group) const { return groups_[group].first; }
  [[nodiscard]] std::string Name(std::size_t group, const InputNamer& name_of) const;

  // Returns the logarithms of the widths that a search starts from. They follow the spread of the
  // inputs, so they are about 0 for standardised columns.
  [[nodiscard]] std::vector<double> StartingLogWidths(const Examples& examples) const;

  // Returns the sigma of each input.
  [[nodiscard]] std::vector<double> Sigmas(std::span<const double> log_widths) const;

 private:
  enum class Kind { kNumber, kIndicator, kCategory, kBlock };
  struct Group {
    Kind kind;
    std::size_t first;
    std::string column;  // of a category or a block
  };

  // Each appends the next `inputs` inputs: with one width for all, or with one for each.
  void AddShared(Kind kind, std::size_t inputs, const std::string& column);
  void AddEach(Kind kind, std::size_t inputs);

  std::vector<Group> groups_;
  std::vector<std::uint32_t> group_of_;  // for each input
};

}  // namespace lamella::pnn
