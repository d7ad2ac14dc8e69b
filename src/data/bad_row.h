#pragma once

// BadRow is the Error for a fault in one row of a table. It carries the row's index, so that a
// caller that streams a file can still use the rows above it.

#include <cstddef>
#include <utility>

#include "base/diagnostics.h"
#include "lamella/base/error.h"
#include "lamella/data/table.h"

namespace lamella {

class BadRow : public Error {
 public:
  template <class... Args>
  BadRow(const Table& table, std::size_t row, MessageFormat<Args...> message, Args&&... args)
      : Error(table.Where(row) + ": " + MakeMessage<Args...>(message, std::forward<Args>(args)...)),
        row_(row) {}

  [[nodiscard]] std::size_t row() const { return row_; }

 private:
  std::size_t row_;
};

}  // namespace lamella
