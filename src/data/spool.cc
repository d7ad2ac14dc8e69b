#include "data/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/fail.h"

namespace lamella {
namespace {

constexpr std::size_t kBlocksInBuffer = 512;

[[noreturn]] void FailToSpool() {
  const std::string cause = std::generic_category().message(errno);
  const char* folder = std::getenv("TMPDIR");
  Fail(
      "cannot keep the rows in a temporary file in {}: {}; set TMPDIR to another folder, or give "
      "--keep-order for a single pass",
      folder != nullptr ? folder : "/tmp", cause);
}

}  // namespace

Spool::Spool(const Table& like, std::size_t buffer_bytes)
    : records_(like), buffer_bytes_(buffer_bytes) {
  std::error_code absent;
  std::string path = std::filesystem::temp_directory_path(absent) / "lamella-XXXXXX";
  const int descriptor = absent ? -1 : mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) FailToSpool();
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  if (!file_) FailToSpool();
}

void Spool::Add(const Table& table, std::size_t row) {
  RowCodec::Append(table, row, buffer_);
  ++rows_;
  if (buffer_.size() * kBlocksInBuffer >= buffer_bytes_) EndBlock();
}

void Spool::EndBlock() {
  if (std::fwrite(buffer_.data(), 1, buffer_.size(), file_.get()) != buffer_.size()) FailToSpool();
  blocks_.push_back(
      {blocks_.empty() ? 0 : blocks_.back().begin + blocks_.back().size, buffer_.size()});
  buffer_.clear();
}

void Spool::Rewind(std::optional<Random> shuffle) {
  if (next_block_ == 0 && !buffer_.empty()) EndBlock();
  if (std::fflush(file_.get()) != 0) FailToSpool();
  shuffle_ = shuffle;
  std::ranges::sort(blocks_, {}, &Block::begin);
  if (shuffle_) shuffle_->Shuffle(std::span(blocks_));
  next_block_ = next_record_ = 0;
  ahead_.clear();
  buffer_.clear();
}

// The last two buffers of a pass share the remaining blocks evenly, so that the pass does not end
// on a few poorly shuffled ones.
void Spool::FillBuffer() {
  buffer_.clear();
  buffer_.reserve(buffer_bytes_ + buffer_bytes_ / 8);
  const std::size_t left = blocks_.size() - next_block_;
  const std::size_t count =
      left > kBlocksInBuffer && left < 2 * kBlocksInBuffer ? left / 2 : kBlocksInBuffer;
  for (std::size_t i = 0; i < std::min(left, count) && buffer_.size() < buffer_bytes_; ++i) {
    const Block& block = blocks_[next_block_++];
    buffer_.resize(buffer_.size() + block.size);
    if (fseeko(file_.get(), static_cast<off_t>(block.begin), SEEK_SET) != 0 ||
        std::fread(&buffer_[buffer_.size() - block.size], 1, block.size, file_.get()) !=
            block.size) {
      FailToSpool();
    }
  }
  ahead_.clear();
  next_record_ = 0;
  RowCodec::Split(buffer_, ahead_);
  if (shuffle_) shuffle_->Shuffle(std::span(ahead_));
}

std::span<const std::string_view> Spool::Next(std::size_t bytes) {
  if (next_record_ == ahead_.size() && next_block_ < blocks_.size()) FillBuffer();
  const std::size_t first = next_record_;
  for (std::size_t taken = 0; taken < bytes && next_record_ < ahead_.size();) {
    taken += ahead_[next_record_++].size();
  }
  return std::span(ahead_).subspan(first, next_record_ - first);
}

}  // namespace lamella
