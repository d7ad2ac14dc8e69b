#pragma once

// Reservoir keeps a uniform random sample of the rows of a file that is read in chunks (reservoir
// sampling). The sample does not depend on where the chunks begin and end.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/random.h"
#include "data/row_codec.h"

namespace lamella {

class Reservoir {
 public:
  void Add(const Table& table, std::span<const std::uint32_t> rows);

  // Returns the sampled rows in the file's order. Requires that some rows were added.
  [[nodiscard]] Table ToTable() const;

 private:
  std::optional<RowCodec> records_;
  // The capacity in rows, which follows from the size of the first row, and the rows seen so far.
  std::size_t room_ = 0;
  std::size_t met_ = 0;
  Random random_{0, Purpose::kSample};
  // Each sampled row's position in the stream, and its bytes.
  std::vector<std::pair<std::size_t, std::string>> kept_;
};

}  // namespace lamella
