#include "base/aligned.h"

#include <sys/mman.h>

#include <new>

namespace lamella {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t AlignmentFor(std::size_t bytes) {
  return bytes >= kHugePage / 2 ? kHugePage : kCacheLine;
}

}  // namespace

std::size_t AllocatedBytes(std::size_t bytes) { return RoundUp(bytes, AlignmentFor(bytes)); }

void* AllocateAligned(std::size_t bytes) {
  const std::size_t alignment = AlignmentFor(bytes);
  bytes = AllocatedBytes(bytes);
  void* data = std::aligned_alloc(alignment, bytes);
  if (data == nullptr) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(data, bytes, MADV_HUGEPAGE);  // only advice: it may fail
  return data;
}

}  // namespace lamella
