#pragma once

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

// The value of a level that is spelled as a number.
std::optional<double> CategoryValue(std::string_view category);

// A form that all the spellings of a level share, whatever the column's other cells are. A few
// different categories share it too, such as Aa and AA.
std::string LooseForm(std::string_view spelling);

// For each of `spellings`, the index of the level that it names, or kNoCategory. Files spell the
// same thing differently, so a spelling that is no level still names the only one with its value
// (1.0 and 1), its letters (TRUE and True) or its truth (yes and true).
class CategoryMatcher {
 public:
  CategoryMatcher() = default;
  // An exact one allows only for Unicode form.
  explicit CategoryMatcher(bool exact) : exact_(exact) {}

  [[nodiscard]] bool exact() const { return exact_; }

  // Each call, on it or its copies, must have the same categories. Threads may call it at once.
  [[nodiscard]] std::vector<std::uint32_t> Match(std::span<const std::string> categories,
                                                 const Dictionary& spellings) const;

 private:
  static constexpr std::size_t kForms = 4;

  // Built when first needed, and kept for the next chunk.
  struct Index {
    std::once_flag built;
    Dictionary forms;
    std::vector<std::uint32_t> categories;  // of each form, or kNoCategory if several have it
  };

  bool exact_ = false;
  std::shared_ptr<std::array<Index, kForms>> indices_ =
      std::make_shared<std::array<Index, kForms>>();
};

}  // namespace lamella
