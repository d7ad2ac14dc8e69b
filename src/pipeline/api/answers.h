#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/csv_writer.h"
#include "pipeline/model/predictions.h"

namespace lamella {

// Predictions as CSV: kept columns, the caller's own, the predictions, the classes' ratings, the
// ends of intervals, reasons, and further readings.
class Answers {
 public:
  // Keeps references to both. Throws if the model cannot give what the options ask.
  Answers(const ModelInfo& model, const PredictOptions& options);

  [[nodiscard]] std::size_t reasons() const { return options_.explain ? options_.reasons : 0; }

  void WriteHeader(std::span<const std::string> own = {},
                   std::span<const std::string> readings = {});

  // Where the kept columns of the next rows are. It must last as long.
  void KeepFrom(const Table& table);

  // For that row of the table, with what stands at `place` among the predictions, the reasons and
  // each group of readings.
  void WriteRow(std::size_t row, std::span<const std::string> own, const Predicted& predicted,
                std::size_t place, std::span<const std::vector<Reason>> reasons = {},
                std::span<const std::vector<double>> readings = {});
  void WriteUnanswered(std::size_t row, std::span<const std::string> own);

  // A row without answers for each that the reader skipped just above this row of the table, or
  // below the last if it is the number of rows. The output then stays in line with the file.
  void WriteSkippedAbove(const Table& table, std::size_t row,
                         std::span<const std::string> own = {});

  std::string Take() { return csv_.Take(); }  // the text so far
  [[nodiscard]] std::vector<std::string> Notes() const;

 private:
  [[nodiscard]] std::vector<std::string> NamesOfAnswers() const;
  void WriteStart(std::size_t row, std::span<const std::string> own);

  const ModelInfo& model_;
  const PredictOptions& options_;
  std::vector<std::vector<double>> margins_;  // for each target, what to add for each end
  std::vector<std::shared_ptr<const TextColumn>> kept_;
  std::size_t readings_ = 0;  // columns
  CsvWriter csv_;
};

}  // namespace lamella
