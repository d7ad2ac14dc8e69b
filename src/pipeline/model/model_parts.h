#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/append.h"
#include "data/readers/reader.h"
#include "features/input_encoder.h"
#include "features/row_sketch.h"
#include "features/target_encoder.h"
#include "features/temporal/sequence_encoder.h"
#include "features/temporal/series_encoder.h"
#include "lamella/pipeline/model.h"
#include "learner/learner.h"
#include "pipeline/model/linear_path.h"

namespace lamella {

// What a Model holds.
struct ModelParts {
  ModelInfo info;
  Habits habits;  // of the training file. Without a header, columns are known only by position
  InputEncoder inputs;
  bool kernel_matrix = false;  // whether the inputs are kernel values
  std::vector<TargetEncoder> targets;
  std::shared_ptr<const Predictor> predictor;
  std::shared_ptr<const SeriesEncoder> series;       // or null
  std::shared_ptr<const SequenceEncoder> sequences;  // or null
  LinearPath path;                                   // which the predictor adds to
  RowSketch seen;                                    // the rows that the learner met
  std::vector<Model> members;  // of a joined model, which has no inputs or predictor of its own
  std::vector<double> shares;  // of those, in its predictions

  [[nodiscard]] OutputSpecs OutputSpecsOfTargets() const;
  // Whether its predictor goes through the other rows of a table to answer one.
  [[nodiscard]] bool Remembers() const { return sequences || (series && series->use.recurrent); }
  [[nodiscard]] bool LabelsWholeSequences() const {
    return sequences && sequences->label_per == LabelPer::kSequence;
  }
  // Those that it takes to answer these. Requires that it remembers.
  [[nodiscard]] Sequences::Reach ReachOf(const Table& table, const Rows& rows) const;
  // The rows that describe the inputs of these: all the steps of their sequences, if they have
  // labels, each with the greatest weight in its sequence.
  [[nodiscard]] Rows InputRowsFor(const Table& table, const Rows& rows) const;

  [[nodiscard]] InputNamer Namer() const {
    return [this](std::size_t input) { return inputs.NameOf(input); };
  }

  // Takes the predictor, which is the last part, and completes `info` from it and the targets.
  // Thresholds and errors stay.
  void Complete(std::unique_ptr<const Predictor> fitted);

  // Throws Error unless the source has each input. A column that differs only in letter case will
  // do, unless training knew it as another column.
  void RequireInputs(const Source& source) const;

  // The table with all the inputs: itself, or for a series a copy with the lags. Throws as the
  // last.
  [[nodiscard]] std::shared_ptr<const Table> Prepared(const Table& table) const;

  // Opens a file so that the model's inputs are read as the kinds that it knows, and nothing else.
  [[nodiscard]] std::unique_ptr<Reader> Open(const std::filesystem::path& data,
                                             ReadOptions options) const;

  // The same, with the targets, and with the column of weights unless that name is empty.
  [[nodiscard]] std::unique_ptr<Reader> OpenLabelled(const std::filesystem::path& data,
                                                     const ReadOptions& options,
                                                     const std::string& weight) const;

  // Rows to learn from, none of which may lack a target. `class_weights` may be empty.
  Examples Encode(const Table& table, const Rows& rows, std::span<const double> class_weights,
                  ThreadPool& pool, EncodingWarnings& warnings) const;

  // Predictions for some rows, in the targets' own units.
  std::vector<TargetPredictions> Predict(const Table& table, const Rows& rows, ThreadPool& pool,
                                         EncodingWarnings& warnings) const;

  // The predictor's outputs, with each row as the next step after its own memory.
  std::vector<float> Step(const Table& table, std::span<float> memories, ThreadPool& pool,
                          EncodingWarnings& warnings) const;

  // As in Decisions, for all the rows.
  std::vector<double> Decide(const Table& table, ThreadPool& pool,
                             EncodingWarnings& warnings) const;

  // Predictions from the predictor's outputs for some rows.
  [[nodiscard]] std::vector<TargetPredictions> Decode(std::span<const float> outputs,
                                                      const Table& table, const Rows& rows) const;

  // Its own, or those of all its members.
  [[nodiscard]] std::vector<const FeatureColumn*> AllRules() const;

  // Its members, or itself.
  [[nodiscard]] std::vector<const ModelParts*> Singles() const;

  Inputs EncodeInputs(const Table& table, const Rows& rows, ThreadPool& pool,
                      EncodingWarnings& warnings) const;
};

}  // namespace lamella
