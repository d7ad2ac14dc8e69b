#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace lamella {

// The bytes of a file or of standard input, gunzipped if they are gzipped.
class ByteStream {
 public:
  explicit ByteStream(const std::filesystem::path& path);

  // For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool gzipped() const;

  // The share of the file that has been read; 1 if its size is unknown.
  [[nodiscard]] double Progress() const;

  // The first few bytes. Requires that Read has not been called.
  [[nodiscard]] std::string_view head() const { return head_; }

  // Returns fewer than `size` bytes only at the end. Throws Interrupted if a signal breaks in.
  std::size_t Read(char* to, std::size_t size);

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };

  std::string name_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::string head_;
  std::size_t size_ = 0;
};

}  // namespace lamella
