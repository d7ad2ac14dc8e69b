#pragma once

// Tracer records how a feed-forward net changes from epoch to epoch, for --trace and for the charts
// of the report. It follows the squared error of each output unit, the hidden activations for the
// first rows, and the weights. Of a large net it takes only the first few of each.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "learner/learner.h"
#include "net/graph/network.h"

namespace lamella::net {

class Tracer {
 public:
  // Keeps references to all three, and sends the names of the columns to the sink.
  Tracer(const TraceSink& sink, const Network& network, const Examples& training);

  // Records the net after an epoch, where epoch 0 is the start. An unknown loss is NaN.
  void Add(int epoch, double training_loss, double validation_loss, const Floats& parameters,
           ThreadPool& pool);

  // Returns one chart each of errors, activations and weights, at up to 256 evenly spaced epochs
  // and the last one.
  [[nodiscard]] History Finish() &&;

 private:
  // Adds columns that belong together, and if `charted` also a chart of them.
  void AddColumns(std::string title, const std::vector<std::string>& names, bool charted);
  [[nodiscard]] std::vector<std::string> UnitNames(std::size_t layer) const;
  // Returns "bias", followed by the names of the layer's inputs.
  [[nodiscard]] std::vector<std::string> InputNames(std::size_t layer) const;
  // Returns the mean squared error of each output unit.
  [[nodiscard]] std::vector<double> UnitErrors(const Floats& parameters, ThreadPool& pool) const;

  const TraceSink& sink_;
  const Network& network_;
  const Examples& training_;
  std::vector<std::uint32_t> error_rows_;  // an even sample, on which the errors are measured
  std::vector<std::uint32_t> first_rows_;  // whose hidden activations are recorded
  std::vector<std::size_t> hidden_layers_;
  std::vector<std::size_t> weight_offsets_;  // within the parameter buffer
  std::vector<std::string> columns_;

  History history_;
  std::vector<std::size_t> chart_starts_;  // the first column of each chart
  std::vector<std::vector<double>> kept_;  // rows for the charts, with the epoch in column 0
  int stride_ = 1;                         // the charts keep one epoch in so many
};

}  // namespace lamella::net
