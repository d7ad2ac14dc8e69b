#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "learner/learner.h"
#include "net/graph/network.h"

namespace lamella::net {

// Follows a net through its epochs: the error of each output unit, the hidden values of the first
// rows, and the weights. Of a large net it takes the first few of each.
class Tracer {
 public:
  // Keeps references to the last three.
  Tracer(const TraceSink& tracing, const Network& network, const Examples& training);

  // Epoch 0 is the start. A loss that is unknown is NaN.
  void Add(int epoch, double training_loss, double validation_loss, const Floats& parameters,
           ThreadPool& pool);

  // The first group of each kind, at up to 256 epochs that are evenly spread, and the last.
  [[nodiscard]] History Finish() &&;

 private:
  // Columns that belong in one chart.
  void AddGroup(std::string title, const std::vector<std::string>& names, bool charted);
  [[nodiscard]] std::vector<std::string> UnitNames(std::size_t layer) const;
  [[nodiscard]] std::vector<std::string> InputNames(std::size_t layer) const;
  [[nodiscard]] std::vector<double> Errors(const Floats& parameters, ThreadPool& pool) const;

  const TraceSink& tracing_;
  const Network& network_;
  const Examples& training_;
  std::vector<std::uint32_t> probe_;  // the rows of the errors
  std::vector<std::uint32_t> first_;  // and of the hidden values
  std::vector<std::size_t> hidden_;
  std::vector<std::size_t> weights_;  // offsets
  std::vector<std::string> columns_;

  History history_;
  std::vector<std::size_t> starts_;  // of its charts, among the columns
  std::vector<std::vector<double>> kept_;
  int stride_ = 1;
};

}  // namespace lamella::net
