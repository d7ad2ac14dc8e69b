#pragma once

// Archive saves the state of a training run to a checkpoint's bytes, and loads it back.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/fail.h"

namespace lamella {

// An archive is either saving or loading. A class has one Serialize function for both directions,
// so the two cannot disagree. Sizes are not stored, so an object must be given the shape that it
// was saved with before it is loaded.
class Archive {
 public:
  explicit Archive(std::vector<std::uint8_t>& out) : out_(&out) {}
  explicit Archive(std::string_view in) : in_(in) {}

  [[nodiscard]] bool loading() const { return out_ == nullptr; }

  // Saves or loads each item, which is a number or a contiguous range of numbers.
  template <class... T>
  void Serialize(T&&... items) {
    (SerializeOne(items), ...);
  }

  // Saves or loads a vector together with its length.
  void SerializeList(std::vector<double>& list) {
    std::size_t size = list.size();
    SerializeOne(size);
    Require(!loading() || size <= in_.size());
    list.resize(size);
    SerializeOne(list);
  }

  // Throws Error unless `valid`. Callers use it to check the values that they have loaded.
  static void Require(bool valid) {
    if (!valid) Fail("the checkpoint does not fit this run; train without --resume");
  }
  void RequireEnd() const { Require(in_.empty()); }

 private:
  void SerializeOne(bool& flag) {
    char byte = flag ? 1 : 0;
    SerializeOne(byte);
    flag = byte != 0;
  }

  template <class T>
  void SerializeOne(T& item) {
    if constexpr (std::is_arithmetic_v<T>) {
      SerializeBytes(&item, sizeof(item));
    } else {
      SerializeBytes(item.data(), item.size() * sizeof(*item.data()));
    }
  }

  void SerializeBytes(void* data, std::size_t size) {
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
