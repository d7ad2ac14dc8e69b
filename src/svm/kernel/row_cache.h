#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "svm/kernel/vectors.h"

namespace lamella::svm {

// Rows by class. Regression has one class.
struct Grouping {
  Grouping(std::vector<std::uint32_t> classes, std::size_t count);

  std::vector<std::uint32_t> class_of;
  std::vector<std::uint32_t> place_of;  // within its class
  std::vector<std::vector<std::uint32_t>> members;
};

// Stretches of the kernel matrix: the values of one row with all the rows of one class. So every
// pair of classes, and every fold, finds those within a class that another has left. The oldest go
// first when there is no room. Any number of threads may use it at once.
class RowCache {
 public:
  using Stretch = std::shared_ptr<const void>;

  // Which stretches: those along a class, with values of that many bytes.
  struct Kind {
    std::uint32_t along;
    std::size_t value_bytes;
  };

  RowCache(const Grouping& grouping, double bytes) : grouping_(grouping), room_(bytes) {}

  // A stretch for each row, or null.
  std::vector<Stretch> Find(Kind kind, RowList rows);

  // Keeps stretches that share a block of `bytes` bytes. The rows must be of one class.
  void Keep(Kind kind, RowList rows, std::span<const Stretch> stretches, std::size_t bytes);

  // Drops the values between two classes.
  void Forget(std::uint32_t a, std::uint32_t b);

 private:
  using Key = std::tuple<std::uint32_t, std::uint32_t, std::size_t>;  // the rows' class, and Kind

  struct Block {
    Key key;
    std::vector<std::uint32_t> places;
    double bytes;
  };

  struct Shelf {
    std::vector<Stretch> stretches;  // by place
    std::vector<std::list<Block>::iterator> blocks;
  };

  const Grouping& grouping_;
  std::mutex mutex_;
  double room_;
  std::map<Key, Shelf> shelves_;
  std::list<Block> blocks_;  // the oldest first
};

}  // namespace lamella::svm
