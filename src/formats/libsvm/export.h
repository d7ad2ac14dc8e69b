#pragma once

#include <string>
#include <vector>

#include "pipeline/model/single_model.h"

namespace lamella::libsvm {

// One of Lamella's SVMs as LIBSVM's files.
class Translation {
 public:
  // Keeps a reference to the model. Throws UsageError, with the reason, if LIBSVM cannot express
  // it.
  explicit Translation(const ModelImpl& model);

  [[nodiscard]] std::string ModelText(ThreadPool& pool) const;

  // For svm-scale -r. It is empty if that cannot turn raw rows into the model's inputs.
  [[nodiscard]] std::string RangeText() const;

  // Those inputs, with the labels if the rows have some.
  [[nodiscard]] std::string RowsText(const Table& table, ThreadPool& pool) const;

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void Number();
  void Label();

  const SingleModel& single_;
  const Preprocessor& model_;
  std::vector<std::uint32_t> indices_;  // of each input
  // Of each input, the raw values that give -1 and 1; or none, if any is not a plain line.
  std::vector<std::pair<double, double>> ranges_;
  std::vector<double> labels_;
  std::vector<std::string> notes_;
};

}  // namespace lamella::libsvm
