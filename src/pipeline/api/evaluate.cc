// Model::Evaluate, which scores a model on a table or a file, and measures permutation importance.

#include "base/bind.h"
#include "base/fail.h"
#include "pipeline/explain/importance.h"
#include "pipeline/model/scorer.h"

namespace lamella {
namespace {

// `add_rows` gives a Scorer its rows, and returns a ScoredTable.
template <class AddRows>
Evaluation EvaluateWith(const ModelImpl& model, const EvaluateOptions& options, ThreadPool& pool,
                        const AddRows& add_rows) {
  Validate(EvaluateOptions(options).Declare());
  RefuseIf(
      options.steps && (!model.info().series || model.targets()[0].Output().is_classification()),
      "--steps is for a model of a series with regression targets");
  EvaluationSample sample(model);
  Scorer scorer(model, [&](const Table& table, const Rows& rows, auto /*predicted*/) {
    if (options.importance) sample.Add(table, rows);
  });
  const ScoredTable scored = add_rows(scorer);
  Evaluation evaluation = scorer.Finish(scored.source);
  evaluation.backtest = scored.backtest;
  if (options.importance) {
    const auto [table, rows] = sample.Take(options.weight);
    evaluation.importance = PermutationImportance(model, table, rows, std::nullopt, pool);
    if (!evaluation.importance) Fail("{} has too few rows to shuffle", table.source().name);
  }
  return evaluation;
}

}  // namespace

std::vector<Option> EvaluateOptions::Declare() {
  return {
      BindColumn("weight", weight,
                 "The column of sample weights. A row of weight k counts as k rows."),
      BindFlag("importance", importance,
               "Also measure permutation importance. That is how much worse the score gets when "
               "each column is shuffled."),
      BindNumber("steps", steps, Between(1, 1000),
                 "For a series, how far ahead to backtest. Auto is the --horizon of training.")};
}

Evaluation Model::Evaluate(const Table& table, const EvaluateOptions& options,
                           const Control& control) const {
  ThreadPool pool(control);
  return EvaluateWith(*impl_, options, pool,
                      [&](Scorer& scorer) { return impl_->Score(table, options, scorer, pool); });
}

Evaluation Model::Evaluate(const std::filesystem::path& data, const EvaluateOptions& options,
                           const Control& control) const {
  ThreadPool pool(control);
  return EvaluateWith(*impl_, options, pool, [&](Scorer& scorer) {
    const auto reader = OpenLabelled(impl_->RequiredColumns(), data, options.read, options.weight);
    if (!impl_->schema().RowsAreIndependent()) {
      return impl_->Score(reader->ReadAll(pool), options, scorer, pool);
    }
    scorer.AddAll(*reader, options.weight, pool);
    return ScoredTable{reader->source()};
  });
}

}  // namespace lamella
