#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/csv_writer.h"
#include "lamella/base/output_file.h"

namespace lamella {

// The CSV file of --trace: a row for each change of an online learner's weights, which has its
// line, or for each epoch of a net.
class Trace {
 public:
  Trace(const std::string& path, std::span<const std::string> names, bool has_lines = true);

  void Add(int epoch, std::optional<std::size_t> line, std::span<const double> values);
  void Commit();

 private:
  OutputFile file_;
  bool has_lines_;
  CsvWriter csv_{false};
  std::size_t waiting_ = 0;  // cells
};

}  // namespace lamella
