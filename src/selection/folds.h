#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lamella/selection/folds.h"
#include "pipeline/train/job.h"

namespace lamella {

// Throws UsageError if they are at odds with one another. It needs no data.
void CheckFolds(const FoldOptions& folds, const TrainOptions& training);

bool IsForward(const FoldOptions& folds);

// All of a file, as a job needs it, and with the column that orders the rows and these others even
// if it does not.
Table ReadForFolds(Job& job, const std::filesystem::path& data, const FoldOptions& folds,
                   std::span<const std::string> as_text = {});

// Holds out about so many rows, in the manner of the folds: in a forward split, the last.
Split SplitOff(const Labelled& data, const FoldOptions& options, std::size_t wanted,
               std::uint64_t seed);

// Some rows, dealt into folds.
class Folds {
 public:
  // Throws Error if there are too few rows, groups or times.
  Folds(const Labelled& data, const FoldOptions& options, std::uint64_t seed);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Split operator[](std::size_t fold) const;
  [[nodiscard]] const std::string& method() const { return method_; }

  // Of each row: its fold from 1, or 0 if it only ever teaches.
  [[nodiscard]] std::span<const std::uint32_t> sides() const { return sides_; }

 private:
  void CutByTime(const Labelled& data, const FoldOptions& options);
  void SkipMonotonousStart(const Labelled& data);
  void LeaveOneOut(const Labelled& data);
  void Deal(const Labelled& data, const FoldOptions& options, std::uint64_t seed);

  Rows rows_;
  bool forward_;
  std::size_t size_;
  std::vector<std::uint32_t> sides_;
  std::string method_;
};

}  // namespace lamella
