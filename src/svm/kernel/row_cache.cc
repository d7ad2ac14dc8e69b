#include "svm/kernel/row_cache.h"

#include <utility>

namespace lamella::svm {

Grouping::Grouping(std::vector<std::uint32_t> classes, std::size_t count)
    : class_of(std::move(classes)), place_of(class_of.size()), members(count) {
  for (std::uint32_t row = 0; row < class_of.size(); ++row) {
    place_of[row] = static_cast<std::uint32_t>(members[class_of[row]].size());
    members[class_of[row]].push_back(row);
  }
}

std::vector<RowCache::Stretch> RowCache::Find(Kind kind, RowList rows) {
  std::vector<Stretch> found(rows.size());
  const std::lock_guard lock(mutex_);
  auto shelf = shelves_.end();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t own = grouping_.class_of[rows[i]];
    if (i == 0 || own != grouping_.class_of[rows[i - 1]]) {
      shelf = shelves_.find({own, kind.along, kind.value_bytes});
    }
    if (shelf != shelves_.end()) found[i] = shelf->second.stretches[grouping_.place_of[rows[i]]];
  }
  return found;
}

void RowCache::Keep(Kind kind, RowList rows, std::span<const Stretch> stretches,
                    std::size_t bytes) {
  const std::uint32_t own = grouping_.class_of[rows[0]];
  Block block{{own, kind.along, kind.value_bytes}, {}, static_cast<double>(bytes)};
  const std::lock_guard lock(mutex_);
  Shelf& shelf = shelves_[block.key];
  shelf.stretches.resize(grouping_.members[own].size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    block.places.push_back(grouping_.place_of[rows[i]]);
    shelf.stretches[block.places.back()] = stretches[i];
  }
  room_ -= block.bytes;
  shelf.blocks.push_back(blocks_.insert(blocks_.end(), std::move(block)));

  for (; room_ < 0 && !blocks_.empty(); blocks_.pop_front()) {
    const Block& oldest = blocks_.front();
    Shelf& its = shelves_.at(oldest.key);
    for (const std::uint32_t place : oldest.places) its.stretches[place].reset();
    its.blocks.erase(its.blocks.begin());
    room_ += oldest.bytes;
  }
}

void RowCache::Forget(std::uint32_t a, std::uint32_t b) {
  const std::lock_guard lock(mutex_);
  for (const auto& [own, along] : {std::pair(a, b), std::pair(b, a)}) {
    const auto begin = shelves_.lower_bound({own, along, 0});
    const auto end = shelves_.upper_bound({own, along, SIZE_MAX});
    for (auto shelf = begin; shelf != end; ++shelf) {
      for (const auto block : shelf->second.blocks) {
        room_ += block->bytes;
        blocks_.erase(block);
      }
    }
    shelves_.erase(begin, end);
  }
}

}  // namespace lamella::svm
