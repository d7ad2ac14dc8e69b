#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace lamella {

// A fixed number of floats that start at zero, aligned for vector code. Large arrays ask for huge
// pages, since training reads rows at random and would otherwise wait on address translation.
class Floats {
 public:
  Floats() = default;
  explicit Floats(std::size_t size);
  explicit Floats(std::span<const float> values);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] float* data() { return data_.get(); }
  [[nodiscard]] const float* data() const { return data_.get(); }
  [[nodiscard]] float* begin() { return data(); }
  [[nodiscard]] float* end() { return data() + size_; }
  [[nodiscard]] const float* begin() const { return data(); }
  [[nodiscard]] const float* end() const { return data() + size_; }
  float& operator[](std::size_t i) { return data()[i]; }
  const float& operator[](std::size_t i) const { return data()[i]; }

 private:
  struct Free {
    void operator()(float* data) const;
  };

  std::unique_ptr<float, Free> data_;
  std::size_t size_ = 0;
};

}  // namespace lamella
