#pragma once

// A Dataset is a table as training sees it: with its targets identified, and with the rows that can
// be learned from. It fits nothing to those rows, so one Dataset serves every fold of a
// cross-validation without leaking between them.

#include <cstdint>
#include <memory>
#include <vector>

#include "pipeline/model/usable_rows.h"
#include "pipeline/train/plan.h"
#include "pipeline/train/splitter.h"

namespace lamella {

struct Dataset {
  // Keeps a reference to the table. Throws Error if no row has a target and a weight. `earlier`
  // counts any rows of a stream that were left out before this table.
  Dataset(const TrainPlan& plan, const Table& data, SkippedRows earlier = {});

  // The same, but it reports the rows that were left out, and any warnings about the targets.
  static Dataset Load(const TrainPlan& plan, const Table& table, Diagnostics& diagnostics,
                      SkippedRows earlier = {});

  [[nodiscard]] Dataset Subset(Rows some) const;

  [[nodiscard]] std::vector<TargetInfo> DescribeTargets() const;  // just their names and classes
  [[nodiscard]] bool HasClassTarget() const;
  [[nodiscard]] Diagnostics TargetWarnings() const;

  // The classes of the first target, or a single stratum for regression.
  [[nodiscard]] Strata strata() const;

  // Splits `some` of the rows at random, stratified and keeping groups together. The result keeps
  // references to them and to this dataset.
  [[nodiscard]] Splitter RandomSplitter(const Rows& some, std::uint64_t seed) const {
    return {some, strata(), groups.get(), seed};
  }

  const Table& table;
  SkippedRows skipped;                       // counts the rows with a missing target or no weight
  std::shared_ptr<const TextColumn> groups;  // rows that no split may separate; null if none
  // Null unless the rows are the steps of labelled sequences. If a sequence has one label, `rows`
  // has only its last labelled step.
  std::shared_ptr<const SequenceEncoder> sequences;
  Rows rows;
  std::vector<TargetEncoder> targets;  // with their classes, but not yet with a scale or a baseline
  std::vector<TargetValues> values;    // each target's value in every row of the table
};

}  // namespace lamella
