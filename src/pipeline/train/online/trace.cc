#include "pipeline/train/online/trace.h"

namespace lamella {

Trace::Trace(const std::string& path, std::span<const std::string> names, bool has_lines)
    : file_(path), has_lines_(has_lines) {
  csv_.Text("epoch");
  if (has_lines) csv_.Text("line");
  for (const std::string& name : names) csv_.Text(name);
  csv_.EndRow();
}

void Trace::Add(int epoch, std::optional<std::size_t> line, std::span<const double> values) {
  csv_.Text(std::to_string(epoch));
  if (has_lines_) csv_.Text(line ? std::to_string(*line) : "");
  for (const double value : values) {
    has_lines_ ? csv_.Number(value) : csv_.Number(static_cast<float>(value));  // a net's are floats
  }
  csv_.EndRow();
  buffered_cells_ += 2 + values.size();
  if (buffered_cells_ < 10'000) return;
  file_.Write(csv_.Take());
  buffered_cells_ = 0;
}

void Trace::Commit() {
  file_.Write(csv_.Take());
  file_.Commit();
}

}  // namespace lamella
