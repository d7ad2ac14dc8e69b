#pragma once

// Data holds the rows of a file in LIBSVM's "label index:value ..." format, at full double
// precision. A FeatureMap presents those rows to the SVM code.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "data/readers/libsvm_lines.h"
#include "svm/kernel/row_source.h"

namespace lamella::libsvm {

// The rows keep the file's own feature indices.
class Data {
 public:
  // One line of the file. A data file has one label, and a model file has coefficients in its
  // place.
  struct Row {
    const double* labels;
    svm::SparseRow entries;
    std::size_t line;
  };

  // ReadAll reads to the end of `text`, and ReadSome reads one chunk. Both throw Error for a line
  // with fewer than `labels` numbers before its features.
  static Data ReadAll(TextStream& text, std::size_t labels, ThreadPool& pool);
  static Data ReadSome(TextStream& text, ThreadPool& pool);  // one label; empty at the end

  // Reads a whole data file, with one label on each line. Throws Error if the file has no rows.
  static Data ReadFile(const std::filesystem::path& path, ThreadPool& pool);

  // It can be moved but not copied, since the rows point into the pieces.
  Data(Data&&) = default;
  Data& operator=(Data&&) = default;

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] std::uint32_t highest_index() const { return highest_; }

  // Both return a view of the rows with their own indices. The second is for a precomputed kernel,
  // whose rows are stored densely, so it throws Error if an index is too large for that.
  [[nodiscard]] svm::RowSource View() const;
  [[nodiscard]] svm::RowSource KernelRows() const;

  // Returns a row's location for a message, such as "train.txt, line 12".
  [[nodiscard]] std::string Where(std::size_t row) const;

  // Throws Error unless each row starts with 0:SERIAL, from 1 to `most`, as a precomputed kernel
  // needs.
  void RequireSerials(double most) const;

 private:
  explicit Data(std::string name) : name_(std::move(name)) {}
  bool Append(TextStream& text, std::size_t labels, ThreadPool& pool);

  std::string name_;
  std::vector<LibsvmLines> pieces_;
  std::vector<Row> rows_;
  std::uint32_t highest_ = 0;
};

// Maps a file's feature indices, which may run to billions, to a compact range. In other data,
// features that the first file lacks affect only a row's norm, so they are merged into one last
// feature.
class FeatureMap {
 public:
  explicit FeatureMap(const Data& data);

  // Returns the rows with their features mapped. Keeps references to `data` and to this map.
  [[nodiscard]] svm::RowSource View(const Data& data) const;

 private:
  std::size_t count_;
  // Ascending; empty if the file's indices are used as they are.
  std::vector<std::uint32_t> indices_;
};

}  // namespace lamella::libsvm
