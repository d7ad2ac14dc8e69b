#pragma once

#include <cstddef>
#include <utility>

#include "base/diagnostics.h"
#include "lamella/base/error.h"
#include "lamella/data/table.h"

namespace lamella {

// A fault of one row, which leaves those before it usable.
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
