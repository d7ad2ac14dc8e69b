#include "formats/libsvm/data.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace lamella::libsvm {

Data Data::ReadAll(TextStream& text, std::size_t labels, ThreadPool& pool) {
  Data data(text.bytes().name());
  while (data.Append(text, labels, pool)) {
  }
  return data;
}

Data Data::ReadFile(const std::filesystem::path& path, ThreadPool& pool) {
  TextStream text(ByteStream(path), "utf-8");
  Data data = ReadAll(text, 1, pool);
  if (data.rows_.empty()) Fail("{} has no rows of data", data.name_);
  return data;
}

Data Data::ReadSome(TextStream& text, ThreadPool& pool) {
  Data data(text.bytes().name());
  while (data.rows_.empty() && data.Append(text, 1, pool)) {
  }
  return data;
}

bool Data::Append(TextStream& text, std::size_t labels, ThreadPool& pool) {
  pool.StopIfCancelled();
  std::vector<LibsvmLines> pieces;
  ReadLibsvmLines(text, labels, pool.size() << 20, pool, pieces);
  for (LibsvmLines& read : pieces) {
    const LibsvmLines& piece = pieces_.emplace_back(std::move(read));
    for (std::size_t r = 0; r < piece.rows(); ++r) {
      const std::size_t first = piece.starts[r];
      const std::size_t count = piece.starts[r + 1] - first;
      rows_.push_back(
          {piece.labels.data() + r * labels,
           {{piece.indices.data() + first, count}, {piece.values.data() + first, count}},
           piece.lines[r]});
      if (count > 0) highest_ = std::max(highest_, piece.indices[first + count - 1]);
      if (labels > 0 && std::isnan(rows_.back().labels[labels - 1])) {
        Fail("{}: a label must come before the index:value pairs", Where(rows_.size() - 1));
      }
    }
  }
  return !pieces.empty();
}

svm::RowSource Data::View() const {
  return {rows_.size(), std::size_t{highest_} + 1,
          [this](std::size_t row, svm::RowBuffer&) { return rows_[row].entries; }};
}

svm::RowSource Data::KernelRows() const {
  constexpr std::size_t kMaxWidth = 10'000'000;
  if (highest_ >= kMaxWidth) Fail("a precomputed kernel may have indices up to {}", kMaxWidth);
  return View();
}

std::string Data::Where(std::size_t row) const {
  return fmt::format("{}, line {}", name_, rows_[row].line);
}

void Data::RequireSerials(double most) const {
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const svm::SparseRow& entries = rows_[row].entries;
    if (entries.indices.empty() || entries.indices[0] != 0) {
      Fail("{}: with a precomputed kernel the first column must be 0:sample_serial_number",
           Where(row));
    }
    if (entries.values[0] < 1 || entries.values[0] > most) {
      Fail("{}: sample_serial_number out of range; it must be from 1 to {}", Where(row), most);
    }
  }
}

FeatureMap::FeatureMap(const Data& data) : count_(std::size_t{data.highest_index()} + 1) {
  constexpr std::size_t kNarrow = std::size_t{1} << 22;
  if (count_ <= kNarrow) return;
  for (const Data::Row& row : data.rows()) {
    indices_.insert(indices_.end(), row.entries.indices.begin(), row.entries.indices.end());
  }
  std::ranges::sort(indices_);
  indices_.erase(std::unique(indices_.begin(), indices_.end()), indices_.end());
  indices_.shrink_to_fit();
  count_ = indices_.size();
}

svm::RowSource FeatureMap::View(const Data& data) const {
  const auto get = [this, &data](std::size_t row, svm::RowBuffer& buffer) {
    const svm::SparseRow& own = data.rows()[row].entries;
    if (indices_.empty() && (own.indices.empty() || own.indices.back() < count_)) return own;
    buffer.Clear();
    double unseen = 0;
    for (std::size_t i = 0; i < own.indices.size(); ++i) {
      std::size_t column = own.indices[i];
      if (!indices_.empty()) {
        const auto found = std::ranges::lower_bound(indices_, column);
        column = found != indices_.end() && *found == column ? found - indices_.begin() : count_;
      }
      if (column < count_) {
        buffer.Add(column, own.values[i]);
      } else {
        unseen = std::hypot(unseen, own.values[i]);
      }
    }
    buffer.Add(count_, unseen);
    return buffer.entries();
  };
  return {data.rows().size(), count_ + 1, get};
}

}  // namespace lamella::libsvm
