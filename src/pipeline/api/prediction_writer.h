#pragma once

// A PredictionWriter formats predictions as CSV, for `predict` and for the out-of-fold predictions
// of `cv`. The columns are, in order: those kept from the input, any that the caller supplies, the
// predictions, the class probabilities or scores, the intervals, quantiles and probabilities of
// exceedance, the reasons of --explain, and the readings (input gradients and activations).

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "data/csv_writer.h"
#include "pipeline/model/distribution_columns.h"

namespace lamella {

// In each method, `own` holds the names or cells of the columns that the caller supplies.
class PredictionWriter {
 public:
  // Keeps references to both arguments. Throws Error if the model cannot give what the options ask.
  PredictionWriter(const ModelInfo& model, const PredictOptions& options);

  // The number of reasons that each row gets for each target.
  [[nodiscard]] std::size_t reasons() const { return options_.explain ? options_.reasons : 0; }

  void WriteHeader(std::span<const std::string> own = {},
                   std::span<const std::string> readings = {});

  // Sets the table whose rows are written next. It must stay alive until they have been written.
  void KeepFrom(const Table& table);

  // Computes the intervals and the like of the predictions that are written next, if the options
  // ask for any.
  void TakeDistributionsFrom(const Predicted& predicted);

  // Writes one row of that table. Its results are at index `place` of `predicted`, of each target's
  // `reasons`, and of each group of `readings`.
  void WriteRow(std::size_t row, std::span<const std::string> own, const Predicted& predicted,
                std::size_t place, std::span<const std::vector<Reason>> reasons = {},
                std::span<const std::vector<double>> readings = {});

  // Writes one row of that table with blanks in place of its results.
  void WriteUnpredicted(std::size_t row, std::span<const std::string> own);

  // Writes a blank row for each line that the reader skipped just above `row`, or below the last
  // row if `row` is the number of rows. That keeps the output aligned with the input file.
  void WriteSkippedAbove(const Table& table, std::size_t row,
                         std::span<const std::string> own = {});

  std::string Take() { return csv_.Take(); }  // removes and returns the text written so far
  [[nodiscard]] Diagnostics Notes() const;

 private:
  [[nodiscard]] std::vector<std::string> NamesOfResults() const;
  void WriteStart(std::size_t row, std::span<const std::string> own);
  void EndWithBlanks();

  const ModelInfo& model_;
  const PredictOptions& options_;
  DistributionColumns distribution_columns_;
  std::vector<std::vector<double>> distribution_values_;  // by column, then by row
  std::vector<std::shared_ptr<const TextColumn>> kept_;
  std::size_t result_columns_ = 0;  // including the readings
  CsvWriter csv_;
};

}  // namespace lamella
