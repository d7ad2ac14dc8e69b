#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/append.h"
#include "lamella/report/html.h"
#include "pipeline/model/scorer.h"
#include "report/html/drift.h"
#include "report/html/page.h"

namespace lamella::report {

// What one pass over the rows leaves for a report on one target: all the predictions, a sample of
// the rows, and the worst of them.
class Study {
 public:
  struct Miss {
    double size;
    std::string record;
    std::size_t place;  // among the predictions
  };

  // Keeps references to all. Throws UsageError for a target that the model lacks.
  Study(const Model& of, const ReportOptions& given, ThreadPool& threads);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;
  ~Study() = default;

  // Once the scorer has had all the rows.
  void Finish(const Source& source);

  [[nodiscard]] const TargetInfo& info() const { return model.info().targets[target]; }
  [[nodiscard]] const TargetPredictions& predicted() const { return scorer.predicted(target); }
  [[nodiscard]] GroundTruth actual() const { return scorer.actual(target); }
  [[nodiscard]] std::span<const std::string> missing() const {
    return model.habits().style.missing;
  }

  // Those that charts have room for: the rarer of two, or the commonest few of more.
  [[nodiscard]] std::vector<std::size_t> ClassesToShow(std::size_t most) const;

  // So that a class looks the same in every chart. Requires that it is among the first kMostStyles.
  [[nodiscard]] std::size_t StyleOf(std::size_t own) const;
  static constexpr std::size_t kMostStyles = 8;

  const Model& whole;
  const ModelImpl& model;
  const ReportOptions& options;
  ThreadPool& pool;
  const bool kernel_matrix;  // whether the inputs are the values of a precomputed kernel
  std::size_t target = 0;
  Scorer scorer;

  Evaluation evaluation;  // with the importance, if there is a target
  Table sample;
  Rows rows;                          // of that
  Table worst;                        // the worst first
  std::vector<Miss> misses;           // the same
  std::vector<Attribute> attributes;  // the most important first
  Drifts drifts;

 private:
  void Observe(const Table& table, const Rows& some, const TargetPredictions& own);

  ScoredSample sampled_;
  std::size_t observed_ = 0;
};

// The sections of the page, in their order. The first returns its sentences.
std::vector<std::string> AddVerdict(const Study& study, Page& page);
void AddTraining(const Study& study, Page& page);
void AddFit(const Study& study, Page& page);
void AddInfluences(const Study& study, Page& page);
void AddSurface(const Study& study, Page& page);
void AddInside(const Study& study, Page& page);
void AddWorstRows(const Study& study, Page& page);
void AddColumns(const Study& study, Page& page);

}  // namespace lamella::report
