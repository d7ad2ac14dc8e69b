#include "data/parse/codes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/strings.h"

namespace lamella {
namespace {

// With fewer rows than this, any column may happen to have no repeats.
constexpr std::size_t kRowsToTellAnId = 10;

bool IsAllDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, IsDigit);
}

// Whether a cell is a list of whole numbers, such as 1,4,5 or 2; 7.
bool IsListOfWholes(std::string_view cell) {
  const std::size_t first = cell.find_first_of(",;|");
  if (first == std::string_view::npos) return false;
  for (std::size_t begin = 0, end = 0; end != cell.size(); begin = end + 1) {
    end = std::min(cell.find(cell[first], begin), cell.size());
    if (!IsAllDigits(Trim(cell.substr(begin, end - begin)))) return false;
  }
  return true;
}

// Whether the second number of a comma pair is larger than the first.
bool IsRising(std::string_view pair) {
  const std::string_view first = pair.substr(0, pair.find(','));
  const std::string_view second = pair.substr(first.size() + 1);
  return second[0] != '0' && std::pair(first.size(), first) < std::pair(second.size(), second);
}

}  // namespace

bool IsZeroPadded(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && IsAllDigits(cell);
}

bool HasTooManyDigits(std::string_view cell) {
  constexpr std::string_view kLargest = "9007199254740992";
  if (cell.starts_with('-')) cell.remove_prefix(1);
  while (cell.starts_with('0')) cell.remove_prefix(1);
  if (cell.size() < kLargest.size() || !IsAllDigits(cell)) return false;
  const bool inexact = cell.size() > kLargest.size() || cell > kLargest;
  return inexact && cell.find_last_not_of('0') + 1 >= kLargest.size();
}

bool IsCommaPair(std::string_view cell) {
  const std::size_t comma = cell.substr(0, 3).find(',');
  return comma != std::string_view::npos && cell.size() <= comma + 3 &&
         IsAllDigits(cell.substr(0, comma)) && IsAllDigits(cell.substr(comma + 1));
}

bool MostDiffer(std::size_t distinct, std::size_t cells) {
  return (distinct == cells && distinct >= kRowsToTellAnId) ||
         (2 * distinct > cells && distinct >= 3 * kRowsToTellAnId);
}

bool MostAreSingles(std::size_t singles, std::size_t distinct) {
  return singles >= 3 * kRowsToTellAnId && 10 * singles >= 9 * distinct;
}

void CodeEvidence::AddNumber(std::string_view cell, double value, std::size_t rows) {
  cell = Trim(cell);
  numbers_ += rows;
  if (IsCommaPair(cell)) {
    (IsRising(cell) ? rising_pairs_ : other_pairs_) += rows;
  } else if (value != std::floor(value)) {
    fractions_ += rows;
  }
  if (value < 0) negatives_ += rows;
  if (IsZeroPadded(cell)) padded_ += rows;
  if (HasTooManyDigits(cell)) too_long_ += rows;
  ++distinct_;
  singles_ += rows == 1 ? 1 : 0;
  range_.Add(value);
  narrowest_ = std::min(narrowest_, cell.size());
  widest_ = std::max(widest_, cell.size());
}

void CodeEvidence::AddWord(std::string_view cell, std::size_t rows) {
  if (IsListOfWholes(cell)) lists_ += rows;
}

// Whether the values cover a short range densely, as months, days of the year, bearings or times
// such as 0506 do. A handful of values may as well be codes, and so may values that recur often
// enough to be learned as categories.
bool CodeEvidence::IsDenseRange() const {
  constexpr std::size_t kFewCategories = 10;
  constexpr std::size_t kWidest = 4;
  constexpr std::size_t kRowsForACategory = 6;
  return narrowest_ == widest_ && widest_ <= kWidest && distinct_ > kFewCategories &&
         numbers_ < kRowsForACategory * distinct_ &&
         static_cast<double>(distinct_) >= 0.4 * (range_.high - range_.low + 1);
}

bool CodeEvidence::ShowsCodes() const {
  if (fractions_ + rising_pairs_ + other_pairs_ > 0) return false;
  const bool regular = narrowest_ == widest_ || 100 * padded_ >= numbers_;
  const bool amounts =
      IsDenseRange() || MostDiffer(distinct_, numbers_) || MostAreSingles(singles_, distinct_);
  return (padded_ > 0 && negatives_ == 0 && regular && !amounts) || 2 * too_long_ > numbers_;
}

bool CodeEvidence::ShowsLists() const {
  if (lists_ == 0 || fractions_ > 0) return false;
  return (lists_ > 1 && 100 * lists_ >= numbers_) || MayBeLists();
}

bool CodeEvidence::MayBeLists() const {
  return fractions_ == 0 && rising_pairs_ > 0 && other_pairs_ == 0;
}

bool CodeEvidence::NeedsSpellings() const {
  return fractions_ == 0 && (padded_ + too_long_ + lists_ > 0 || MayBeLists());
}

}  // namespace lamella
