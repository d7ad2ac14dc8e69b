#pragma once

#include <filesystem>
#include <string_view>

namespace lamella {

// A file that appears whole or not at all. Bytes go to a temporary file beside it, which Commit
// renames into place; without Commit, whatever was at the path stays as it was. A pipe or a device
// is written directly, and "-" is standard output. A terminal gets escapes in place of control
// characters.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void Write(std::string_view bytes);

  // With kLater the bytes reach the disk in the system's own time, as with an ordinary write.
  enum class Flush { kNow, kLater };
  void Commit(Flush flush = Flush::kNow);

 private:
  [[noreturn]] void FailToWrite() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty when writing directly, and after Commit
  int descriptor_ = -1;
  bool unnamed_ = false;  // whether the temporary file gets its name only in Commit
  bool terminal_ = false;
};

}  // namespace lamella
