#pragma once

// Aligned is a fixed-size array that starts on a cache line, as the SIMD kernels require.

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>

namespace lamella {

// Allocates memory that starts on a cache line, to be released with std::free. A large block asks
// for huge pages, since training reads rows at random and would otherwise wait on TLB misses.
void* AllocateAligned(std::size_t bytes);

// Returns the size that AllocateAligned(bytes) really allocates, after rounding up.
std::size_t AllocatedBytes(std::size_t bytes);

// An owning, move-only array of trivial values. It is zero-filled unless made by Uninitialized.
template <class T>
class Aligned {
 public:
  Aligned() = default;
  explicit Aligned(std::size_t size) : Aligned(Uninitialized(size)) {
    std::fill_n(data(), size, T{});
  }
  explicit Aligned(std::span<const T> values) : Aligned(Uninitialized(values.size())) {
    std::ranges::copy(values, data());
  }

  // Returns an array with indeterminate contents, for a caller that will write every value.
  static Aligned Uninitialized(std::size_t size) {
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
