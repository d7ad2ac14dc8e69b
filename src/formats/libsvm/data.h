#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "data/readers/libsvm_lines.h"
#include "svm/kernel/vectors.h"

namespace lamella::libsvm {

// Rows of a LIBSVM file, as doubles and under the file's own indices.
class Data {
 public:
  struct Row {
    const double* labels;
    svm::Entries entries;
    std::size_t line;
  };

  // Both throw Error for a line with fewer than `labels` numbers before its entries.
  static Data ReadAll(TextStream& text, std::size_t labels, ThreadPool& pool);
  static Data ReadSome(TextStream& text, ThreadPool& pool);  // with one label; no rows at the end

  Data(Data&&) = default;
  Data& operator=(Data&&) = default;
  ~Data() = default;
  Data(const Data&) = delete;  // the rows point into the pieces
  Data& operator=(const Data&) = delete;

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] std::uint32_t highest_index() const { return highest_; }

  // For messages: "train.txt, line 12".
  [[nodiscard]] std::string Where(std::size_t row) const;

  // Throws Error unless each row starts with 0:SERIAL, from 1 up to `most`.
  void RequireSerials(double most) const;

 private:
  explicit Data(std::string name) : name_(std::move(name)) {}
  bool Append(TextStream& text, std::size_t labels, ThreadPool& pool);

  std::string name_;
  std::vector<LibsvmLines> pieces_;
  std::vector<Row> rows_;
  std::uint32_t highest_ = 0;
};

// Numbers the indices of some data from 0, since they may be spread over billions. In other data,
// the indices that it lacks count only towards a row's length, so they share one last input.
class Columns {
 public:
  explicit Columns(const Data& data);

  // Keeps references to the data and to these columns.
  [[nodiscard]] svm::Vectors View(const Data& data) const;

  // The rows under their own indices, which must be below `width`.
  static svm::Vectors Plain(const Data& data, std::size_t width);

 private:
  std::size_t count_;
  std::vector<std::uint32_t> indices_;  // ascending; empty if they serve as they are
};

}  // namespace lamella::libsvm
