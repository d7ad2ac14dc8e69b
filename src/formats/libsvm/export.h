#pragma once

// A ModelConverter turns a Lamella SVM, kernel or linear, into the text of LIBSVM's files: the
// model, a range file for svm-scale, and rows for svm-predict.

#include <string>
#include <vector>

#include "pipeline/model/single_model.h"

namespace lamella::libsvm {

class ModelConverter {
 public:
  // Keeps a reference to the model. Throws UsageError, with the reason, if LIBSVM cannot express
  // it.
  explicit ModelConverter(const ModelImpl& model);

  [[nodiscard]] std::string ModelText(ThreadPool& pool) const;

  // Returns the range file for svm-scale -r, or nothing if svm-scale cannot reproduce the model's
  // preprocessing.
  [[nodiscard]] std::string RangeText() const;

  // Returns the table's rows after preprocessing, with their labels if the table has the target.
  [[nodiscard]] std::string RowsText(const Table& table, ThreadPool& pool) const;

  [[nodiscard]] const Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  void AssignIndices();
  void AssignLabels();

  const SingleModel& single_;
  const Preprocessor& model_;
  std::vector<std::uint32_t> indices_;  // LIBSVM's index for each feature
  // For each feature, the raw values that scale to -1 and 1. It is empty if any scaling is not
  // linear.
  std::vector<std::pair<double, double>> ranges_;
  std::vector<double> labels_;
  Diagnostics diagnostics_;
};

}  // namespace lamella::libsvm
