#pragma once

// OutputFile writes a file atomically, so that a failure or a kill never leaves half a file.

#include <filesystem>
#include <string_view>

namespace lamella {

// A file that appears whole or not at all. Bytes go to a temporary file beside it, which Commit
// renames into place; without Commit, whatever was at the path stays as it was. A file that is
// replaced keeps its permissions and, where this process may set them, its owner and group. A
// symbolic link stays, and the file that it names is written.
//
// A stream is written directly: a pipe, a device, "-" for standard output, or the name of an open
// descriptor such as /dev/stdout or /dev/fd/3. A terminal gets escapes in place of control
// characters.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  static bool IsStream(const std::filesystem::path& path);

  void Write(std::string_view bytes);

  // Commit publishes the file. With kNow the bytes and the new name are on disk when it returns
  // (fsync). With kLater the operating system writes them back in its own time.
  enum class Flush { kNow, kLater };
  void Commit(Flush flush = Flush::kNow);

 private:
  void OpenTemporary();
  [[noreturn]] void FailToWrite() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty when writing directly, and after Commit
  int descriptor_ = -1;
  bool unnamed_ = false;  // whether the temporary file gets its name only in Commit
  bool terminal_ = false;
};

}  // namespace lamella
