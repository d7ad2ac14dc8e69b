#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/readers/reader.h"
#include "features/infer/infer_column.h"
#include "features/rows.h"
#include "features/target_encoder.h"
#include "features/temporal/series_encoder.h"
#include "lamella/features/column_info.h"
#include "lamella/pipeline/train.h"

namespace lamella {

// The roles and kinds that options give to the columns of one source.
class ColumnPlan {
 public:
  // Throws Error for a column that the source lacks, and UsageError for one with two roles. With
  // the rule of a series, the source has its lags.
  ColumnPlan(const Source& source, const TrainOptions& options,
             const SeriesEncoder* series = nullptr);

  // The source's own spellings of the targets.
  [[nodiscard]] const std::vector<std::string>& targets() const { return targets_; }

  // Whether every label of this target is a class, as when --categories names it.
  [[nodiscard]] bool IsLiteral(const std::string& target) const {
    return literal_.contains(target);
  }

  // Tells the reader how to read each column.
  void Instruct(Reader& reader, std::optional<Task> task) const;

  // How each column of the source is treated, judging by these rows.
  std::vector<ColumnInfo> Survey(const Table& table, const Rows& rows, ThreadPool& pool) const;

  // Notes on cells that the user may have meant otherwise.
  [[nodiscard]] std::vector<std::string> Doubts(const Table& table,
                                                std::span<const ColumnInfo> columns,
                                                ThreadPool& pool) const;

 private:
  void GiveSeries(const SeriesOptions& options, const SeriesEncoder* series, const Source& source);
  void GiveRolesOf(const SeriesEncoder& series, const Source& source);
  [[nodiscard]] ColumnInfo SurveyField(const Table& table, const std::string& field,
                                       const Rows& rows,
                                       std::span<const std::optional<ColumnStats>> extents) const;
  [[nodiscard]] std::vector<std::string> DoubtsOnText(const Table& table, const ColumnInfo& info,
                                                      const TextColumn& text) const;
  [[nodiscard]] std::vector<std::string> NotesOnSentinels(const Table& table,
                                                          std::span<const ColumnInfo> columns,
                                                          ThreadPool& pool) const;

  std::map<std::string, ColumnKind> given_;
  std::set<std::string> derived_;  // the columns that a series or a window adds
  std::vector<std::string> targets_;
  std::set<std::string> literal_;
  bool plain_numbers_;
};

// Notes on the columns that were set aside, with that on ids first.
std::vector<std::string> NotesOn(std::span<const ColumnInfo> columns);

}  // namespace lamella
