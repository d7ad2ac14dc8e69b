#include "base/floats.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace lamella {

Floats::Floats(std::size_t size) : size_(size) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (size == 0) return;
  const std::size_t alignment = size * sizeof(float) >= kHugePage / 4 ? kHugePage : kCacheLine;
  const std::size_t bytes = (size * sizeof(float) + alignment - 1) / alignment * alignment;
  data_.reset(static_cast<float*>(std::aligned_alloc(alignment, bytes)));
  if (!data_) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(data(), bytes, MADV_HUGEPAGE);  // only advice: it may fail
  std::fill_n(data(), size, 0.0F);
}

Floats::Floats(std::span<const float> values) : Floats(values.size()) {
  std::ranges::copy(values, data());
}

void Floats::Free::operator()(float* data) const { std::free(data); }

}  // namespace lamella
