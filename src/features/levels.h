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
std::optional<double> LevelValue(std::string_view level);

// For each of `spellings`, the index of the level that it names, or kNoLevel. Files spell the same
// thing differently, so a spelling that is no level still names the only one with its value (1.0
// and 1), its letters (TRUE and True) or its truth (yes and true).
class LevelMatcher {
 public:
  // Each call, on it or its copies, must have the same levels. Threads may call it at once.
  [[nodiscard]] std::vector<std::uint32_t> Match(std::span<const std::string> levels,
                                                 const Dictionary& spellings) const;

 private:
  static constexpr std::size_t kForms = 3;

  // Built when first needed, and kept for the next chunk.
  struct Index {
    std::once_flag built;
    Dictionary forms;
    std::vector<std::uint32_t> levels;  // of each form, or kNoLevel if several have it
  };

  std::shared_ptr<std::array<Index, kForms>> indices_ =
      std::make_shared<std::array<Index, kForms>>();
};

}  // namespace lamella
