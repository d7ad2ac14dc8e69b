#pragma once

// KernelCache keeps computed kernel values within a memory budget. It stores segments of the kernel
// matrix, where a segment is one row's values with all the rows of one class. All class pairs and
// all folds can therefore reuse each other's values within a class.

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "svm/kernel/row_source.h"

namespace lamella::svm {

// The training rows grouped by class. Regression has a single class.
struct ClassIndex {
  ClassIndex(std::vector<std::uint32_t> classes, std::size_t count);

  std::vector<std::uint32_t> class_of;
  std::vector<std::uint32_t> position_of;  // each row's position in members[class_of[row]]
  std::vector<std::vector<std::uint32_t>> members;
};

// When the cache is full, it evicts the oldest segments first. It is thread-safe, and a segment
// stays valid for as long as a caller holds it.
class KernelCache {
 public:
  using Segment = std::shared_ptr<const void>;

  // Selects the segments whose columns are one class, and whose values are floats or doubles.
  struct SegmentType {
    std::uint32_t column_class;
    std::size_t value_bytes;
  };

  KernelCache(const ClassIndex& class_index, double bytes)
      : class_index_(class_index), free_bytes_(bytes) {}

  // Returns each row's segment, or null where it is not cached.
  std::vector<Segment> Find(SegmentType kind, RowList rows);

  // Caches segments that share one allocation of `bytes` bytes. The rows must be of one class.
  void Insert(SegmentType kind, RowList rows, std::span<const Segment> segments, std::size_t bytes);

  // Drops the values between two classes.
  void Evict(std::uint32_t a, std::uint32_t b);

 private:
  // The rows' class, then a SegmentType.
  using Key = std::tuple<std::uint32_t, std::uint32_t, std::size_t>;

  // Segments that were inserted together, and are evicted together.
  struct Block {
    Key key;
    std::vector<std::uint32_t> positions;
    double bytes;
  };

  // The cached segments of one Key.
  struct Bucket {
    std::vector<Segment> segments;  // by the row's position in its class
    std::vector<std::list<Block>::iterator> blocks;
  };

  const ClassIndex& class_index_;
  std::mutex mutex_;
  double free_bytes_;
  std::map<Key, Bucket> buckets_;
  std::list<Block> blocks_;  // the oldest first
};

}  // namespace lamella::svm
