#include "data/readers/byte_stream.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <new>
#include <system_error>

#include "base/fail.h"

namespace lamella {
namespace {

constexpr std::size_t kHeadSize = 512;
constexpr std::string_view kGzipMagic = "\x1F\x8B";

void DeleteInflater(z_stream* inflater) {
  inflateEnd(inflater);
  delete inflater;
}

}  // namespace

ByteStream::ByteStream(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      file_(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"),
            std::fclose),
      inflater_(nullptr, DeleteInflater) {
  if (!file_) Fail("cannot read {}: {}", name_, std::generic_category().message(errno));
  std::error_code unknown;
  if (path != "-") size_ = std::filesystem::file_size(path, unknown);
  if (unknown) size_ = 0;
  head_.resize(kHeadSize);
  head_.resize(ReadFromFile(head_.data(), head_.size()));
  if (head_.starts_with(kGzipMagic)) StartInflating();
}

double ByteStream::Progress() const {
  const std::size_t used = offset_ - (inflater_ ? inflater_->avail_in : 0);
  return size_ > 0 ? static_cast<double>(used) / static_cast<double>(size_) : 1;
}

std::size_t ByteStream::Read(char* to, std::size_t size) {
  const std::size_t got = head_.copy(to, size);
  head_.erase(0, got);
  return got + (inflater_ ? Inflate(to + got, size - got) : ReadFromFile(to + got, size - got));
}

std::size_t ByteStream::ReadFromFile(void* to, std::size_t size) {
  const std::size_t got = std::fread(to, 1, size, file_.get());
  if (std::ferror(file_.get()) != 0) {
    if (errno == EINTR) throw Interrupted();
    Fail("cannot read {}: {}", name_, std::generic_category().message(errno));
  }
  offset_ += got;
  return got;
}

// zlib's gzread would be shorter, but it silently stops at trailing data that is not another
// member.
void ByteStream::StartInflating() {
  constexpr int kGzipOnly = 16 + MAX_WBITS;
  inflater_.reset(new z_stream{});
  if (inflateInit2(inflater_.get(), kGzipOnly) != Z_OK) throw std::bad_alloc();
  compressed_.assign(head_.begin(), head_.end());
  inflater_->next_in = compressed_.data();
  inflater_->avail_in = compressed_.size();
  head_.resize(kHeadSize);
  head_.resize(Inflate(head_.data(), head_.size()));
}

std::size_t ByteStream::Inflate(char* to, std::size_t size) {
  std::size_t got = 0;
  while (got < size && (!member_ended_ || StartNextMember())) {
    const std::size_t room = std::min<std::size_t>(size - got, UINT_MAX);
    inflater_->next_out = reinterpret_cast<Bytef*>(to + got);
    inflater_->avail_out = room;
    const int status = HasCompressedBytes() ? inflate(inflater_.get(), Z_NO_FLUSH) : Z_BUF_ERROR;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      Fail("{} is a gzip file that is damaged or cut short; copy it again", name_);
    }
    member_ended_ = status == Z_STREAM_END;
    got += room - inflater_->avail_out;
  }
  return got;
}

// Refills the compressed buffer if it is empty, and says whether it now holds anything.
bool ByteStream::HasCompressedBytes() {
  constexpr std::size_t kBufferSize = 1 << 16;
  if (inflater_->avail_in == 0) {
    compressed_.resize(kBufferSize);
    inflater_->next_in = compressed_.data();
    inflater_->avail_in = ReadFromFile(compressed_.data(), compressed_.size());
  }
  return inflater_->avail_in > 0;
}

// Returns false at the end of the file. Zeros may pad a member, as they do on tapes.
bool ByteStream::StartNextMember() {
  while (HasCompressedBytes() && *inflater_->next_in == 0) {
    ++inflater_->next_in;
    --inflater_->avail_in;
  }
  if (inflater_->avail_in == 0) return false;
  if (*inflater_->next_in != kGzipMagic[0]) {
    Fail(
        "{} is a gzip file with damaged or uncompressed data after its first {} bytes; copy it "
        "again, or gzip every part before joining them",
        name_, offset_ - inflater_->avail_in);
  }
  inflateReset(inflater_.get());
  return true;
}

}  // namespace lamella
