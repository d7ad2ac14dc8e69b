#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/random.h"
#include "data/row_codec.h"

namespace lamella {

// A random sample of the rows of a file that comes in chunks. It is the same for any chunks.
class Reservoir {
 public:
  void Add(const Table& table, std::span<const std::uint32_t> rows);

  // In the file's order. Requires some rows.
  [[nodiscard]] Table ToTable() const;

 private:
  std::optional<RowCodec> records_;
  std::size_t room_ = 0;
  std::size_t met_ = 0;
  Random random_{0, Purpose::kSample};
  std::vector<std::pair<std::size_t, std::string>> kept_;  // each after so many others
};

}  // namespace lamella
