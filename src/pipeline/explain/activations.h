#pragma once

// Reads the activations of chosen layers of a model's net, for `predict --activations`. If the
// model has several nets, it reads the first.

#include <span>
#include <string>
#include <vector>

#include "pipeline/model/single_model.h"

namespace lamella {

class Activations {
 public:
  // Keeps a reference to the model. Throws UsageError unless it has the named layers. The names
  // "last" and "narrowest" choose among the hidden layers.
  Activations(const ModelImpl& model, std::span<const std::string> layers);

  // A name for each unit of those layers.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // Returns rows x names() activations, for a table from ModelImpl::Prepare.
  std::vector<double> At(const Table& table, ThreadPool& pool, EncodingWarnings& warnings) const;

 private:
  const SingleModel& net_;
  std::vector<std::size_t> layers_;
  std::vector<std::string> names_;
};

}  // namespace lamella
