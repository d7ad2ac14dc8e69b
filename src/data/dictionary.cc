#include <functional>
#include <utility>

#include "lamella/data/cells.h"

namespace lamella {
namespace {

std::uint32_t HashOf(std::string_view text) { return std::hash<std::string_view>()(text); }

}  // namespace

std::size_t Dictionary::SlotOf(std::string_view text, std::uint32_t hash) const {
  for (std::size_t at = hash;; ++at) {
    at &= slots_.size() - 1;
    const Slot slot = slots_[at];
    if (slot.code == kFree || (slot.hash == hash && (*this)[slot.code] == text)) return at;
  }
}

std::optional<std::uint32_t> Dictionary::Find(std::string_view text) const {
  const std::uint32_t code = slots_[SlotOf(text, HashOf(text))].code;
  return code == kFree ? std::nullopt : std::optional(code);
}

std::uint32_t Dictionary::Add(std::string_view text) {
  const std::uint32_t hash = HashOf(text);
  Slot& slot = slots_[SlotOf(text, hash)];
  if (slot.code != kFree) return slot.code;
  const auto code = static_cast<std::uint32_t>(size());
  slot = {code, hash};
  text_ += text;
  starts_.push_back(text_.size());
  if (2 * size() <= slots_.size()) return code;
  for (const Slot old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (old.code != kFree) slots_[SlotOf((*this)[old.code], old.hash)] = old;
  }
  return code;
}

}  // namespace lamella
