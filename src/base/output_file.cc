#include "lamella/base/output_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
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

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// Returns whether `path` is an entry of /proc/PID/fd, where /dev/stdout and /dev/fd/N lead. No
// other link in procfs names a file that could be written.
bool NamesDescriptor(const fs::path& path) {
  struct statfs system {};
  std::error_code absent;
  return fs::is_symlink(path, absent) && statfs(FolderOf(path).c_str(), &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

// Follows symbolic links, even to a file that does not exist yet, but stops at a descriptor's name.
fs::path FollowLinks(fs::path path) {
  constexpr int kMaxLinks = 40;  // as in the kernel
  for (int links = 0; links < kMaxLinks && !NamesDescriptor(path); ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

// A descriptor of this process is shared, with its offset and its mode, because opening its name
// again would write from the start of the file. That of another process can only be appended to.
int OpenStream(const fs::path& path) {
  if (!NamesDescriptor(path)) return open(path.c_str(), O_WRONLY | O_CLOEXEC);
  std::error_code absent;
  if (!fs::equivalent(FolderOf(path), "/proc/self/fd", absent) &&
      !fs::equivalent(FolderOf(path), "/proc/thread-self/fd", absent)) {
    return open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  }
  const int descriptor = std::stoi(path.filename().string());
  const bool writable = (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
  return fcntl(writable ? descriptor : -1, F_DUPFD_CLOEXEC, 0);  // -1 fails with EBADF
}

// Gives a new file the owner, the group, the access control list and the mode of an existing one,
// as far as this process and the file system allow.
void CopyPermissions(const fs::path& from, const struct stat& existing, int descriptor) {
  constexpr const char* kAcl = "system.posix_acl_access";
  const bool same_group = fchown(descriptor, existing.st_uid, existing.st_gid) == 0 ||
                          fchown(descriptor, static_cast<uid_t>(-1), existing.st_gid) == 0;
  std::string acl(XATTR_SIZE_MAX, '\0');
  if (const ssize_t size = getxattr(from.c_str(), kAcl, acl.data(), acl.size()); size > 0) {
    fsetxattr(descriptor, kAcl, acl.data(), size, 0);
  } else {
    fremovexattr(descriptor, kAcl);  // an ACL may be inherited from the folder
  }
  mode_t mode = existing.st_mode & ALLPERMS;
  // Another group must get no more access than everyone had.
  if (!same_group) mode &= ~static_cast<mode_t>(S_IRWXG) | (mode & S_IRWXO) << 3;
  fchmod(descriptor, mode);
}

// A folder that may not be read cannot be synced, and some file systems never sync one.
bool SyncFolder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return true;
  const bool synced = fsync(descriptor) == 0 || errno == EINVAL;
  close(descriptor);
  return synced;
}

}  // namespace

bool OutputFile::IsStream(const fs::path& path) {
  std::error_code absent;
  return path == "-" || NamesDescriptor(FollowLinks(path)) ||
         (fs::exists(path, absent) && !fs::is_regular_file(path, absent));
}

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  if (path == "-") {
    path_ = "standard output";
    descriptor_ = dup(STDOUT_FILENO);
  } else if (IsStream(path)) {
    descriptor_ = OpenStream(FollowLinks(path));
  } else {
    path_ = FollowLinks(path);
    OpenTemporary();
  }
  if (descriptor_ < 0) FailToWrite();
  terminal_ = isatty(descriptor_) == 1;
}

void OutputFile::OpenTemporary() {
  struct stat existing {};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT) return;
  temporary_ = path_.parent_path() / fmt::format(".lamella-{:08x}.tmp", std::random_device()());
  // The temporary file stays private until it has the permissions of the file that it replaces.
  const mode_t mode = exists ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  // An O_TMPFILE file vanishes even after a kill, but not every file system supports it.
  descriptor_ = open(FolderOf(path_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  unnamed_ = descriptor_ >= 0 && access(NameOf(descriptor_).c_str(), F_OK) == 0;
  if (!unnamed_) {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  }
  if (exists && descriptor_ >= 0) CopyPermissions(path_, existing, descriptor_);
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
  if (flush == Flush::kNow && !SyncFolder(FolderOf(path_))) FailToWrite();
}

void OutputFile::FailToWrite() const {
  Fail("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
}

}  // namespace lamella
