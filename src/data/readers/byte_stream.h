#pragma once

// ByteStream reads the bytes of a file or of standard input, and decompresses them if they are
// gzipped. Every reader of a file takes its input from one.

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's

namespace lamella {

class ByteStream {
 public:
  explicit ByteStream(const std::filesystem::path& path);

  // The path, or "standard input", for messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool gzipped() const { return inflater_ != nullptr; }

  // The fraction of the file that has been read, or 1 if its size is unknown.
  [[nodiscard]] double Progress() const;

  // The first few hundred bytes, for recognising the format. Requires that Read has not been
  // called.
  [[nodiscard]] std::string_view head() const { return head_; }

  // Returns the number of bytes read, which is below `size` only at the end. Throws Interrupted if
  // a signal interrupts the read.
  std::size_t Read(char* to, std::size_t size);

 private:
  std::size_t ReadFromFile(void* to, std::size_t size);
  void StartInflating();
  std::size_t Inflate(char* to, std::size_t size);
  bool HasCompressedBytes();
  bool StartNextMember();

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string head_;
  std::size_t size_ = 0;
  std::size_t offset_ = 0;  // how far the file itself has been read
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> inflater_;
  std::vector<unsigned char> compressed_;
  bool member_ended_ = false;  // a gzip file may be several compressed members in a row
};

}  // namespace lamella
