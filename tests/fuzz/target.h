#pragma once

// Each target defines Try. Any input may throw Error, but nothing else may go wrong.

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "lamella/lamella.h"

namespace lamella::fuzz {

void Try(std::string_view bytes);

inline void Check(bool holds) {
  if (!holds) std::abort();
}

inline const Control kOneThread = {.threads = 1};

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("input", 0)) {
    Check(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes));
  }
  ~MemoryFile() { close(descriptor_); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  [[nodiscard]] std::filesystem::path path() const {
    return "/proc/self/fd/" + std::to_string(descriptor_);
  }

 private:
  int descriptor_;
};

}  // namespace lamella::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is a program of one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  lamella::fuzz::Try({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const lamella::Error&) {
  return 0;
}
