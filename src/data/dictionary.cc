#include <functional>

#include "lamella/data/cells.h"

namespace lamella {

std::size_t Dictionary::SlotOf(std::string_view text) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>()(text) & mask;
  while (slots_[slot] != kFree && (*this)[slots_[slot]] != text) slot = (slot + 1) & mask;
  return slot;
}

std::optional<std::uint32_t> Dictionary::Find(std::string_view text) const {
  const std::uint32_t code = slots_[SlotOf(text)];
  return code == kFree ? std::nullopt : std::optional(code);
}

std::uint32_t Dictionary::Add(std::string_view text) {
  std::uint32_t& slot = slots_[SlotOf(text)];
  if (slot != kFree) return slot;
  const auto code = slot = static_cast<std::uint32_t>(size());
  text_ += text;
  starts_.push_back(text_.size());
  if (2 * size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), kFree);
    for (std::uint32_t old = 0; old <= code; ++old) slots_[SlotOf((*this)[old])] = old;
  }
  return code;
}

}  // namespace lamella
