#include "features/encoders/text_terms.h"

#include <zlib.h>

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"

namespace lamella {
namespace {

enum class Role { kUnseen, kSeparator, kLetter, kMark, kAlone };

constexpr bool StartsCharacter(char c) { return (static_cast<unsigned char>(c) & 0xC0) != 0x80; }

Role RoleOf(utf8proc_int32_t character) {
  if (character == ' ') return Role::kSeparator;  // these two are most of them
  if (character >= 'a' && character <= 'z') return Role::kLetter;
  const utf8proc_category_t category = utf8proc_category(character);
  constexpr char32_t kZeroWidthSpace = 0x200B;
  if (category == UTF8PROC_CATEGORY_CF && character != kZeroWidthSpace) return Role::kUnseen;
  if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) return Role::kMark;
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO) {
    return IsUnspaced(character) ? Role::kAlone : Role::kLetter;
  }
  return category == UTF8PROC_CATEGORY_SC || category == UTF8PROC_CATEGORY_SO ? Role::kAlone
                                                                              : Role::kSeparator;
}

}  // namespace

bool IsUnspaced(char32_t character) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> kBlocks = {{
      {0x0E00, 0x109F},    // Thai, Lao, Tibetan, Myanmar
      {0x1780, 0x17FF},    // Khmer
      {0x3005, 0x312F},    // kana and bopomofo
      {0x31F0, 0x31FF},    //
      {0x3400, 0xA4CF},    // Han and Yi
      {0xF900, 0xFAFF},    //
      {0x20000, 0x3FFFF},  //
  }};
  return character >= kBlocks[0].first &&
         std::ranges::any_of(kBlocks, [character](const auto& block) {
           return character >= block.first && character <= block.second;
         });
}

void TermSplitter::FindWords(std::string_view text) {
  std::string folded;
  if (std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; })) {
    text = folded = Folded(text);
  }
  line_.clear();
  starts_.clear();
  for (Role last = Role::kSeparator; !text.empty();) {
    utf8proc_int32_t character = static_cast<unsigned char>(text[0]);
    std::ptrdiff_t length = 1;
    if (character >= 0x80) {
      length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                std::ssize(text), &character);
    }
    Role role = length > 0 ? RoleOf(character) : Role::kSeparator;
    if (role == Role::kUnseen) {  // such as a soft hyphen
      text.remove_prefix(length);
      continue;
    }
    if (role == Role::kAlone || (role == Role::kLetter && last != role)) {
      starts_.push_back((line_ += ' ').size());
    }
    if (role == Role::kMark) role = last;
    if (role != Role::kSeparator) line_ += text.substr(0, length);
    if (character >= 'A' && character <= 'Z') line_.back() += 'a' - 'A';
    last = role;
    text.remove_prefix(std::max<std::ptrdiff_t>(length, 1));
  }
  starts_.push_back((line_ += ' ').size());
}

void TermSplitter::Split(std::string_view text, const std::function<void(std::string_view)>& take) {
  FindWords(text);
  const std::string_view line = line_;
  for (std::size_t first = 0; first + 1 < starts_.size(); ++first) {
    const auto run = [&](std::size_t count) {
      return line.substr(starts_[first], starts_[first + count] - starts_[first] - 1);
    };
    for (std::size_t count = 1; count <= shape_.words && first + count < starts_.size(); ++count) {
      take(run(count));
    }
    if (shape_.words > 0 && std::ranges::any_of(run(1), IsDigit)) {
      (term_ = '#') += run(1);
      std::ranges::replace_if(term_, IsDigit, '9');
      take(term_);
    }
    if (shape_.longest > 0) {
      TakeCharacters(line.substr(starts_[first] - 1, run(1).size() + 2), take);
    }
  }
}

// The word has a space at each end.
void TermSplitter::TakeCharacters(std::string_view word,
                                  const std::function<void(std::string_view)>& take) {
  for (std::size_t begin = 0; begin < word.size(); ++begin) {
    if (!StartsCharacter(word[begin])) continue;
    std::size_t count = 0;
    for (std::size_t end = begin + 1; end <= word.size() && count < shape_.longest; ++end) {
      if (end < word.size() && !StartsCharacter(word[end])) continue;
      if (++count >= shape_.shortest) {
        take(((term_ = '[') += word.substr(begin, end - begin)) += ']');
      }
    }
  }
}

std::uint32_t StableHash(std::string_view text) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

}  // namespace lamella
