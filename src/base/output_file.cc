#include "lamella/base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "base/fail.h"
#include "lamella/base/text.h"

namespace lamella {

namespace fs = std::filesystem;

namespace {

std::string NameOf(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

std::string PrintableLines(std::string_view text) {
  std::string lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    (lines += Printable(text.substr(0, end))) += '\n';
  }
  return lines + Printable(text);
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (path == "-") {
    path_ = "standard output";
    descriptor_ = dup(STDOUT_FILENO);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (!exists || access(path.c_str(), W_OK) == 0) {
    if (exists && fs::is_symlink(path)) path_ = fs::canonical(path);
    temporary_ = path_.parent_path() / fmt::format(".lamella-{:08x}.tmp", std::random_device()());
    // A private file must not become readable by being replaced.
    const mode_t mode = exists ? existing.st_mode & ACCESSPERMS : DEFFILEMODE;
    // A file without a name vanishes even after a kill, but not every file system has those.
    descriptor_ = open(fs::absolute(temporary_).parent_path().c_str(),
                       O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    unnamed_ = descriptor_ >= 0 && access(NameOf(descriptor_).c_str(), F_OK) == 0;
    if (!unnamed_) {
      if (descriptor_ >= 0) close(descriptor_);
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
  }
  if (descriptor_ < 0) FailToWrite();
  terminal_ = isatty(descriptor_) == 1;
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::Write(std::string_view bytes) {
  const std::string shown = terminal_ ? PrintableLines(bytes) : "";
  if (terminal_) bytes = shown;
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) FailToWrite();
    bytes.remove_prefix(written);
  }
}

void OutputFile::Commit(Flush flush) {
  if (temporary_.empty()) return;
  if (flush == Flush::kNow && fsync(descriptor_) != 0) FailToWrite();
  if (unnamed_ && linkat(AT_FDCWD, NameOf(descriptor_).c_str(), AT_FDCWD, temporary_.c_str(),
                         AT_SYMLINK_FOLLOW) != 0) {
    FailToWrite();
  }
  if (rename(temporary_.c_str(), path_.c_str()) != 0) FailToWrite();
  temporary_.clear();
}

void OutputFile::FailToWrite() const {
  Fail("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
}

}  // namespace lamella
