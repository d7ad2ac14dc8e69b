#include "data/reservoir.h"

#include <algorithm>

namespace lamella {

void Reservoir::Add(const Table& table, std::span<const std::uint32_t> rows) {
  constexpr std::size_t kMostBytes = 50'000'000;
  for (const std::size_t row : rows) {
    if (!records_) {
      records_.emplace(table);
      std::string first;
      RowCodec::Append(table, row, first);
      room_ = std::clamp<std::size_t>(kMostBytes / first.size(), 1000, 20'000);
    }
    const std::size_t place = met_ < room_ ? met_ : random_.Below(met_ + 1);
    if (place == kept_.size() && place < room_) kept_.emplace_back();
    if (place < room_) {
      kept_[place] = {met_, ""};
      RowCodec::Append(table, row, kept_[place].second);
    }
    ++met_;
  }
}

Table Reservoir::ToTable() const {
  std::vector<std::pair<std::size_t, std::string_view>> ordered(kept_.begin(), kept_.end());
  std::ranges::sort(ordered);
  std::vector<std::string_view> records;
  for (const auto& [order, bytes] : ordered) RowCodec::Split(bytes, records);
  return records_->ToTable(records);
}

}  // namespace lamella
