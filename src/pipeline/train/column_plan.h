#pragma once

// Decides what each column of the data is for. Options such as --target, --ignore and --categories
// give some columns a role or a kind, and a ColumnPlan resolves those names against one source. The
// kinds of the remaining columns are inferred from their cells.

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/readers/reader.h"
#include "features/rows.h"
#include "features/temporal/series_encoder.h"
#include "lamella/features/column_info.h"
#include "lamella/pipeline/train.h"

namespace lamella {

class ColumnPlan {
 public:
  // Throws Error for a column that the source lacks, and UsageError for one with two roles. If
  // `series` is given, the source must already have that series' lag columns.
  ColumnPlan(const Source& source, const TrainOptions& options,
             const SeriesEncoder* series = nullptr);

  // The names of the target columns, as the source spells them.
  [[nodiscard]] const std::vector<std::string>& targets() const { return targets_; }

  // Whether every label of this target is a class, even one such as NA or 1.5. That is so when
  // --categories names the target.
  [[nodiscard]] bool IsLiteral(const std::string& target) const {
    return literal_.contains(target);
  }

  // Tells the reader to parse each column that has a role as numbers or as text, or to skip it.
  void Configure(Reader& reader, std::optional<Task> task) const;

  // Returns the role or kind of every column of the source, judging by these rows.
  std::vector<ColumnInfo> Infer(const Table& table, const Rows& rows, ThreadPool& pool) const;

  // Warns of cells that the user may have meant otherwise. `columns` is the result of Infer.
  [[nodiscard]] Diagnostics Warnings(const Table& table, std::span<const ColumnInfo> columns,
                                     ThreadPool& pool) const;

 private:
  void AssignTimeRoles(const SeriesOptions& options, const SeriesEncoder* series,
                       const Source& source, const Dictionary& fields);
  void AssignLagRoles(const SeriesEncoder& series, const Source& source);

  std::map<std::string, ColumnKind> given_;  // the roles and kinds that are not inferred
  std::set<std::string> derived_;            // the columns that a series or a letter window adds
  std::vector<std::string> targets_;
  std::set<std::string> literal_;
  bool plain_numbers_;
};

// Names the columns that are not inputs because they look like ids, are constant or are empty.
Diagnostics NotesOnUnusedColumns(std::span<const ColumnInfo> columns);

}  // namespace lamella
