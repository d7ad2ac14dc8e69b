#pragma once

// A model of a series, on the whole of a table.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "features/temporal/timeline.h"
#include "pipeline/model/scorer.h"
#include "pipeline/train/job.h"

namespace lamella {

Trained TrainOnSeries(Job& job, const Table& table);

// For a model of a series or of sequences, whose rows need one another.
Table ReadWhole(const ModelParts& model, const std::filesystem::path& data,
                const ReadOptions& options, ThreadPool& pool,
                std::span<const std::string> keep = {}, const std::string& weight = "");

// Gives a scorer the rows to score one step ahead, and tries further steps from them.
struct SeriesScores {
  SeriesScores(const ModelParts& model, const Table& table, const std::string& weight,
               std::optional<std::size_t> steps, Scorer& scorer, ThreadPool& pool);

  Timeline timeline;
  Source source;                     // with the notes on all that
  std::optional<Backtest> backtest;  // of quantities
};

}  // namespace lamella
