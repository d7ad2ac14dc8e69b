#pragma once

// An Analysis gathers everything that the sections of the HTML report need about one target.

#include <optional>
#include <string>
#include <vector>

#include "lamella/report/html.h"
#include "pipeline/model/scorer.h"
#include "report/html/drift.h"

namespace lamella::report {

// The estimated overlap of the report's rows with the training rows.
struct Seen {
  RowSketch::Overlap overlap;
  double duplicate_fraction;  // the fraction of the training rows that repeat another

  // The overlap that new rows could show, if they repeat as the training rows do.
  [[nodiscard]] double ByRepeats() const { return 1.25 * duplicate_fraction + overlap.unnoticed; }
  [[nodiscard]] bool BeyondRepeats() const {
    return overlap.clear && (overlap.share > ByRepeats() || duplicate_fraction <= 0.01);
  }
};

// The caller feeds the labelled rows to `scorer` in one pass, and then calls Finish. The pass keeps
// all the predictions, but only a sample of the rows and the worst of them, so the data need not
// fit in memory.
class Analysis {
 public:
  // One of the worst predictions.
  struct WorstRow {
    double size;         // how bad the error is; only the order of these values matters
    std::string record;  // the row, as RowCodec serialises it
    std::size_t place;   // the row's index among the predictions
  };

  // Keeps references to its arguments. Throws UsageError for a target that the model lacks, or
  // for a decision surface that does not name two columns.
  Analysis(const Model& of, const ReportOptions& given, ThreadPool& threads);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  // Fills in `evaluation` and the fields after it. Call it once the scorer has seen all the rows.
  void Finish(const Source& source);

  [[nodiscard]] const TargetInfo& info() const { return model.info().targets[target]; }
  [[nodiscard]] const TargetEncoder& encoder() const { return model.targets()[target]; }
  [[nodiscard]] const TargetPredictions& predicted() const { return scorer.predicted(target); }
  [[nodiscard]] GroundTruth actual() const { return scorer.actual(target); }
  [[nodiscard]] std::span<const std::string> missing() const {
    return model.habits().style.missing;
  }

  // `Scores` is ClassScores or RegressionScores, whichever the target has.
  template <class Scores>
  [[nodiscard]] const Compared<Scores>& scores() const {
    return std::get<Compared<Scores>>(evaluation.targets[target]);
  }

  // Returns an attribute's value in each row of `sample`, with NaN where it is missing. The result
  // is empty unless the model reads the column as numbers or dates.
  [[nodiscard]] std::vector<double> NumbersOf(const Attribute& attribute) const;

  // Returns the classes to chart: the minority class of two, or else up to `most` common classes.
  [[nodiscard]] std::vector<std::size_t> ClassesToShow(std::size_t most) const;

  // Returns a class's colour and dashes, which are the same in every chart. The class must be among
  // ClassesToShow(kMostStyles).
  [[nodiscard]] std::size_t StyleOf(std::size_t own) const;
  static constexpr std::size_t kMostStyles = 8;

  const Model& whole;
  const ModelImpl& model;
  const ReportOptions& options;
  ThreadPool& pool;
  const bool kernel_matrix;  // whether the inputs are the values of a precomputed kernel
  std::size_t target = 0;    // the index of the target that the report is on
  Scorer scorer;

  Evaluation evaluation;  // includes the permutation importance, if the model has a target
  std::vector<double> class_weights;  // the total weight of the rows of each actual class
  Table sample;                       // a random sample of the data
  Rows rows;                          // the labelled rows of `sample`, with their weights
  Table worst;                        // the rows with the worst predictions, the worst first
  std::vector<WorstRow> worst_rows;   // one for each row of `worst`
  std::vector<Attribute> attributes;  // the input columns, the most important first
  std::optional<Seen> seen;           // empty if the model has no record of its rows
  Drifts drifts;

 private:
  void Observe(const Table& table, const Rows& some, const TargetPredictions& own);

  EvaluationSample sampled_;
  std::size_t observed_ = 0;
};

// Drops the NaNs and infinities, and sorts the rest.
std::vector<double> SortedFinite(std::vector<double> values);

}  // namespace lamella::report
