#include "data/readers/text_stream.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella {

std::size_t CountLines(std::string_view text) {
  std::size_t lines = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    lines += IsLineEnd(text[i]) && !text.substr(i).starts_with("\r\n") ? 1 : 0;
  }
  return lines;
}

void RequireUtf8(std::string_view text) {
  const std::size_t at = FindNonText(text);
  if (at == std::string_view::npos) return;
  throw BadText{&text[at],
                "this is not UTF-8 text; name the file's encoding, such as --encoding "
                "windows-1252 or --encoding utf-16"};
}

TextStream::TextStream(ByteStream bytes, const std::string& encoding)
    : bytes_(std::move(bytes)), converter_(nullptr, iconv_close) {
  if (Folded(encoding) == "utf-8") return;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    lamella::Fail<UsageError>("--encoding {} is unknown; iconv --list has the names",
                              Quoted(encoding));
  }
  converter_.reset(converter);
}

std::string_view TextStream::Peek(std::size_t size) {
  text_.erase(0, std::exchange(start_, 0));
  for (;; size *= 2) {
    if (!ended_) text_.reserve(size);
    // Reading in pieces lets a small file touch little memory.
    while (!ended_ && text_.size() < size) {
      Fill(std::min<std::size_t>(size - text_.size(), 1 << 17));
    }
    if (text_.size() > kLongestRecord && text_.find_first_of("\r\n") > kLongestRecord) {
      Fail({text_.data(), "this line is longer than the limit of 64 MB"});
    }
    if (ended_) return text_;
    // The line ends at the very end are held back: they may be half a CRLF, or trailing blanks.
    const std::string_view settled(text_.data(), text_.find_last_not_of("\r\n") + 1);
    const std::size_t end = settled.find_last_of("\r\n");
    if (end != std::string::npos) return settled.substr(0, end + 1);
    if (size > 2 * kLongestRecord) Fail({text_.data(), "there is no row here in over 64 MB"});
  }
}

void TextStream::Fill(std::size_t size) {
  std::string& raw = converter_ ? encoded_ : text_;
  const std::size_t had = raw.size();
  raw.resize(had + size);
  const std::size_t got = bytes_.Read(&raw[had], size);
  raw.resize(had + got);
  ended_ = got < size;
  if (converter_) Convert();

  if (!std::exchange(begun_, true) && text_.starts_with(kByteOrderMark)) {
    text_.erase(0, kByteOrderMark.size());
  }
  if (!ended_) return;
  lacks_last_end_ = !text_.empty() && !IsLineEnd(text_.back());
  text_.erase(text_.find_last_not_of("\r\n") + 1);
  if (!text_.empty()) text_ += '\n';
}

void TextStream::Convert() {
  constexpr std::size_t kMostGrowth = 4;
  constexpr std::size_t kMostHeldBack = 16;
  char* from = encoded_.data();
  std::size_t left = encoded_.size();
  std::size_t room = left * kMostGrowth + kMostHeldBack;
  text_.resize(text_.size() + room);
  char* to = text_.data() + text_.size() - room;
  const bool stuck = iconv(converter_.get(), &from, &left, &to, &room) == SIZE_MAX;
  const bool invalid = stuck && (errno != EINVAL || ended_);  // EINVAL: it ends in mid-character
  // Some converters hold a letter back, in case an accent follows that combines with it.
  if (ended_) iconv(converter_.get(), nullptr, nullptr, &to, &room);
  text_.resize(text_.size() - room);
  if (invalid) Fail({text_.data() + text_.size(), "this is not text in the given --encoding"});
  encoded_.erase(0, encoded_.size() - left);
}

void TextStream::Skip(std::size_t size, std::size_t lines) {
  start_ += size;
  line_ += lines;
}

bool TextStream::EndBeforeFault() {
  if (!fault_at_) return false;
  const std::string_view before(text_.data(), *std::exchange(fault_at_, std::nullopt));
  text_.resize(std::max(before.find_last_of("\r\n") + 1, start_));
  return ended_ = true;
}

void TextStream::Fail(const BadText& fault) {
  fault_at_ = fault.place - text_.data();
  const std::size_t line = line_ + CountLines({text_.data() + start_, fault.place});
  lamella::Fail("{}, line {}: {}", bytes_.name(), line, fault.message);
}

}  // namespace lamella
