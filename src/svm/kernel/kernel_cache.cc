#include "svm/kernel/kernel_cache.h"

#include <utility>

namespace lamella::svm {

ClassIndex::ClassIndex(std::vector<std::uint32_t> classes, std::size_t count)
    : class_of(std::move(classes)), position_of(class_of.size()), members(count) {
  for (std::uint32_t row = 0; row < class_of.size(); ++row) {
    position_of[row] = static_cast<std::uint32_t>(members[class_of[row]].size());
    members[class_of[row]].push_back(row);
  }
}

std::vector<KernelCache::Segment> KernelCache::Find(SegmentType kind, RowList rows) {
  std::vector<Segment> found(rows.size());
  const std::lock_guard lock(mutex_);
  auto bucket = buckets_.end();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t row_class = class_index_.class_of[rows[i]];
    if (i == 0 || row_class != class_index_.class_of[rows[i - 1]]) {
      bucket = buckets_.find({row_class, kind.column_class, kind.value_bytes});
    }
    if (bucket != buckets_.end()) {
      found[i] = bucket->second.segments[class_index_.position_of[rows[i]]];
    }
  }
  return found;
}

void KernelCache::Insert(SegmentType kind, RowList rows, std::span<const Segment> segments,
                         std::size_t bytes) {
  const std::uint32_t row_class = class_index_.class_of[rows[0]];
  Block block{{row_class, kind.column_class, kind.value_bytes}, {}, static_cast<double>(bytes)};
  const std::lock_guard lock(mutex_);
  Bucket& bucket = buckets_[block.key];
  bucket.segments.resize(class_index_.members[row_class].size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    block.positions.push_back(class_index_.position_of[rows[i]]);
    bucket.segments[block.positions.back()] = segments[i];
  }
  free_bytes_ -= block.bytes;
  bucket.blocks.push_back(blocks_.insert(blocks_.end(), std::move(block)));

  for (; free_bytes_ < 0 && !blocks_.empty(); blocks_.pop_front()) {
    const Block& oldest = blocks_.front();
    Bucket& owner = buckets_.at(oldest.key);
    for (const std::uint32_t position : oldest.positions) owner.segments[position].reset();
    owner.blocks.erase(owner.blocks.begin());
    free_bytes_ += oldest.bytes;
  }
}

void KernelCache::Evict(std::uint32_t a, std::uint32_t b) {
  const std::lock_guard lock(mutex_);
  for (const auto& [row_class, column_class] : {std::pair(a, b), std::pair(b, a)}) {
    const auto begin = buckets_.lower_bound({row_class, column_class, 0});
    const auto end = buckets_.upper_bound({row_class, column_class, SIZE_MAX});
    for (auto bucket = begin; bucket != end; ++bucket) {
      for (const auto block : bucket->second.blocks) {
        free_bytes_ += block->bytes;
        blocks_.erase(block);
      }
    }
    buckets_.erase(begin, end);
  }
}

}  // namespace lamella::svm
