#pragma once

// Writes the CSV file of --trace. For an online learner it has a row for each update of the
// weights, with the line of the data that caused it. For a net it has a row for each epoch.

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "data/csv_writer.h"
#include "lamella/base/output_file.h"

namespace lamella {

class Trace {
 public:
  // `names` head the columns of values. `has_lines` adds the column of line numbers.
  Trace(const std::string& path, std::span<const std::string> names, bool has_lines = true);

  void Add(int epoch, std::optional<std::size_t> line, std::span<const double> values);
  // The file appears at its path only after this call.
  void Commit();

 private:
  OutputFile file_;
  bool has_lines_;
  CsvWriter csv_{false};
  std::size_t buffered_cells_ = 0;
};

}  // namespace lamella
