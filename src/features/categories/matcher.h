#pragma once

// CategoryMatcher maps the cells of a new file to the categories or classes that a model was
// trained on. Files spell the same thing in different ways, so it tries ever looser forms of each
// cell.

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/data/cells.h"

namespace lamella {

// The value of a category that is spelled as a number.
std::optional<double> CategoryValue(std::string_view category);

// Returns a form that all the spellings of a category share, whatever the column's other cells are.
// A few different categories share a form too, such as Aa and AA.
std::string LooseForm(std::string_view spelling);

// A cell that is not itself a category still matches the only one that has its value (1.0 and 1),
// its letters (TRUE and True) or its meaning as a boolean (yes and true).
class CategoryMatcher {
 public:
  CategoryMatcher() = default;
  // An exact matcher forgives only differences of Unicode form.
  explicit CategoryMatcher(bool exact) : exact_(exact) {}

  [[nodiscard]] bool exact() const { return exact_; }

  // Returns the index of the category that each spelling matches, or kNoCategory. Every call on
  // this matcher or its copies must pass the same categories. Threads may call it at once.
  [[nodiscard]] std::vector<std::uint32_t> Match(std::span<const std::string> categories,
                                                 const Dictionary& spellings) const;

 private:
  static constexpr std::size_t kForms = 4;

  // The categories in one form. An index is built when first needed, and kept for later calls.
  struct Index {
    std::once_flag built;
    Dictionary forms;
    // The category of each form, or kNoCategory if several share it.
    std::vector<std::uint32_t> categories;
  };

  bool exact_ = false;
  std::shared_ptr<std::array<Index, kForms>> indices_ =
      std::make_shared<std::array<Index, kForms>>();
};

}  // namespace lamella
