#include "lamella/base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "base/fail.h"

namespace lamella {

namespace fs = std::filesystem;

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
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  }
  if (descriptor_ < 0) FailToWrite();
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) FailToWrite();
    bytes.remove_prefix(written);
  }
}

void OutputFile::Commit(Flush flush) {
  if (temporary_.empty()) return;
  if (flush == Flush::kNow && fsync(descriptor_) != 0) FailToWrite();
  if (rename(temporary_.c_str(), path_.c_str()) != 0) FailToWrite();
  temporary_.clear();
}

void OutputFile::FailToWrite() const {
  Fail("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
}

}  // namespace lamella
