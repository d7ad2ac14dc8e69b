#include "base/aligned.h"

#include <sys/mman.h>

#include <new>

namespace lamella {

void* AllocateAligned(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= kHugePage / 4 ? kHugePage : kCacheLine;
  bytes = RoundUp(bytes, alignment);
  void* data = std::aligned_alloc(alignment, bytes);
  if (data == nullptr) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(data, bytes, MADV_HUGEPAGE);  // only advice: it may fail
  return data;
}

}  // namespace lamella
