#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/csv_writer.h"
#include "lamella/base/output_file.h"

namespace lamella {

// The CSV file of --trace: a row for each change of an online learner's weights.
class Trace {
 public:
  Trace(const std::string& path, std::span<const std::string> weight_names);

  void Add(int epoch, std::optional<std::size_t> line, std::span<const double> weights);
  void Commit();

 private:
  OutputFile file_;
  CsvWriter csv_{false};
  std::size_t waiting_ = 0;  // cells
};

}  // namespace lamella
