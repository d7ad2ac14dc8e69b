#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/fail.h"

namespace lamella {

// Carries the state of a run out to bytes, or back in. One function of a class serves both ways, so
// the two cannot disagree. The object must already have the shape that it had then.
class Archive {
 public:
  explicit Archive(std::vector<std::uint8_t>& out) : out_(&out) {}
  explicit Archive(std::string_view in) : in_(in) {}

  [[nodiscard]] bool loading() const { return out_ == nullptr; }

  // Each is a number, or a contiguous range of them.
  template <class... T>
  void Serialize(T&&... items) {
    (CarryOne(items), ...);
  }

  // With its length.
  void CarryList(std::vector<double>& list) {
    std::size_t size = list.size();
    CarryOne(size);
    Require(!loading() || size <= in_.size());
    list.resize(size);
    CarryOne(list);
  }

  // Throws Error if what was loaded cannot be right.
  static void Require(bool sound) {
    if (!sound) Fail("the checkpoint does not fit this run; train without --resume");
  }
  void RequireEnd() const { Require(in_.empty()); }

 private:
  void CarryOne(bool& flag) {
    char byte = flag ? 1 : 0;
    CarryOne(byte);
    flag = byte != 0;
  }

  template <class T>
  void CarryOne(T& item) {
    if constexpr (std::is_arithmetic_v<T>) {
      CarryBytes(&item, sizeof(item));
    } else {
      CarryBytes(item.data(), item.size() * sizeof(*item.data()));
    }
  }

  void CarryBytes(void* data, std::size_t size) {
    if (size == 0) return;
    if (!loading()) {
      const auto* const bytes = static_cast<const std::uint8_t*>(data);
      out_->insert(out_->end(), bytes, bytes + size);
      return;
    }
    Require(size <= in_.size());
    std::memcpy(data, in_.data(), size);
    in_.remove_prefix(size);
  }

  std::vector<std::uint8_t>* out_ = nullptr;
  std::string_view in_;
};

}  // namespace lamella
