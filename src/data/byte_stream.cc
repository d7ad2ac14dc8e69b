#include "data/byte_stream.h"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/fail.h"

namespace lamella {

ByteStream::ByteStream(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe")) {
  constexpr unsigned kBufferSize = 1 << 16;
  constexpr std::size_t kHeadSize = 512;
  if (!file_) Fail("cannot read {}: {}", name_, std::generic_category().message(errno));
  gzbuffer(file_.get(), kBufferSize);
  std::error_code unknown;
  if (path != "-") size_ = std::filesystem::file_size(path, unknown);
  if (unknown) size_ = 0;
  std::string head(kHeadSize, '\0');
  head.resize(Read(head.data(), head.size()));
  head_ = std::move(head);
}

bool ByteStream::gzipped() const { return gzdirect(file_.get()) == 0; }

double ByteStream::Progress() const {
  return size_ > 0 ? static_cast<double>(gzoffset(file_.get())) / static_cast<double>(size_) : 1;
}

std::size_t ByteStream::Read(char* to, std::size_t size) {
  std::size_t got = head_.copy(to, size);
  head_.erase(0, got);
  got += gzfread(to + got, 1, size - got, file_.get());
  const int cause = errno;
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO && cause == EINTR) throw Interrupted();
  if (status == Z_ERRNO) Fail("cannot read {}: {}", name_, std::generic_category().message(cause));
  if (status != Z_OK) Fail("{} is a gzip file that is damaged or cut short; copy it again", name_);
  return got;
}

void ByteStream::Close::operator()(gzFile_s* file) const { gzclose(file); }

}  // namespace lamella
