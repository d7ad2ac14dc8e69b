#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>

namespace lamella {

// Memory for std::free that starts on a cache line. A large block asks for huge pages, since
// training reads rows at random and would otherwise wait on address translation.
void* AllocateAligned(std::size_t bytes);

// What such a block really takes.
std::size_t AllocatedBytes(std::size_t bytes);

// A fixed number of values, aligned for vector code.
template <class T>
class Aligned {
 public:
  Aligned() = default;
  explicit Aligned(std::size_t size) : Aligned(Unset(size)) { std::fill_n(data(), size, T{}); }
  explicit Aligned(std::span<const T> values) : Aligned(Unset(values.size())) {
    std::ranges::copy(values, data());
  }

  // Without the zeros, for values that are about to be written.
  static Aligned Unset(std::size_t size) {
    Aligned array;
    if (size > 0) array.data_.reset(static_cast<T*>(AllocateAligned(size * sizeof(T))));
    array.size_ = size;
    return array;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };

  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

using Floats = Aligned<float>;

constexpr std::size_t RoundUp(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

}  // namespace lamella
