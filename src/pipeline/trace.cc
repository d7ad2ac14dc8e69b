#include "pipeline/trace.h"

namespace lamella {

Trace::Trace(const std::string& path, std::span<const std::string> weight_names) : file_(path) {
  csv_.Text("epoch");
  csv_.Text("line");
  for (const std::string& name : weight_names) csv_.Text(name);
  csv_.EndRow();
}

void Trace::Add(int epoch, std::optional<std::size_t> line, std::span<const double> weights) {
  csv_.Text(std::to_string(epoch));
  csv_.Text(line ? std::to_string(*line) : "");
  for (const double weight : weights) csv_.Number(weight);
  csv_.EndRow();
  waiting_ += 2 + weights.size();
  if (waiting_ < 10'000) return;
  file_.Write(csv_.Take());
  waiting_ = 0;
}

void Trace::Commit() {
  file_.Write(csv_.Take());
  file_.Commit();
}

}  // namespace lamella
