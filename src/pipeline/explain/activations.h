#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/model/single_model.h"

namespace lamella {

// What some layers of a model's net give for each row. Of several nets it is the first.
class Activations {
 public:
  // Keeps a reference to the model. Throws UsageError unless it has those layers. The words "last"
  // and "narrowest" choose among the hidden ones.
  Activations(const ModelImpl& model, std::span<const std::string> layers);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }  // of the units

  // Rows x those.
  std::vector<double> At(const Table& table, ThreadPool& pool, EncodingWarnings& warnings) const;

 private:
  const SingleModel& net_;
  std::vector<std::size_t> layers_;
  std::vector<std::string> names_;
};

}  // namespace lamella
