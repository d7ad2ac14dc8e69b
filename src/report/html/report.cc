#include "lamella/report/html.h"

#include <fmt/core.h>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "report/figures.h"
#include "report/html/sections/forecast.h"
#include "report/html/study.h"

namespace lamella {
namespace {

using report::Study;

// A page is passed around, so it names the file but not its folder.
std::string WithoutFolder(std::string text, const Source& source) {
  const std::string name = std::filesystem::path(source.name).filename().string();
  for (std::size_t at = 0;
       name != source.name && (at = text.find(source.name, at)) != std::string::npos;
       at += name.size()) {
    text.replace(at, source.name.size(), name);
  }
  return text;
}

Reported Write(Study& study, const ScoredTable& scored, const Table& table = {}) {
  const Source& source = scored.source;
  study.Finish(source);
  const TargetInfo& target = study.info();
  const ModelInfo& model = study.model.info();
  const std::string purpose =
      target.one_class ? "finds outliers" : "predicts " + Quoted(target.name);
  report::Page page(
      study.options.title.empty() ? "A model that " + purpose : study.options.title,
      fmt::format("It {}{} with {}, and is scored here on {} {} of {}.", purpose,
                  model.targets.size() > 1
                      ? fmt::format(" (one of its {} targets)", model.targets.size())
                      : "",
                  model.learner == kMixture ? "a mixture of learners" : model.learner,
                  report::Number(static_cast<double>(study.evaluation.rows)),
                  fmt::format("{}{}", UnitOf(model), study.evaluation.rows == 1 ? "" : "s"),
                  WithoutFolder(source.name, source)));
  Reported reported{.rows = study.evaluation.rows,
                    .verdict = AddVerdict(study, page),
                    .notes = study.evaluation.notes};
  if (scored.backtest) report::AddForecast(study, table, *scored.backtest, page);
  for (const auto add :
       {report::AddTraining, report::AddFit, report::AddInfluences, report::AddSurface,
        report::AddInside, report::AddWorstRows, report::AddColumns}) {
    study.pool.StopIfCancelled();
    add(study, page);
  }
  constexpr std::size_t kMostNotes = 30;
  for (std::size_t i = 0; i < std::min(reported.notes.size(), kMostNotes); ++i) {
    page.Paragraph("Note: " + WithoutFolder(reported.notes[i], source) + ".");
  }
  reported.html = page.Finish();
  return reported;
}

void Check(const ReportOptions& options) {
  if (!options.surface.empty() &&
      (options.surface.size() != 2 || options.surface[0] == options.surface[1])) {
    Fail<UsageError>("--surface takes two columns");
  }
}

}  // namespace

std::vector<Option> ReportOptions::Declare() {
  return {
      BindColumns("surface", surface,
                  "The two columns of numbers that the decision surface lies over. By default, the "
                  "most important."),
      BindColumn("target", target, "Which of several targets to report on. By default, the first."),
      BindColumn("weight", weight, "Row weights: a row of weight k counts as k rows."),
      BindText("title", "TEXT", title, "The page's heading."),
  };
}

Reported Report(const Model& model, const std::filesystem::path& data, const ReportOptions& options,
                const Control& control) {
  Check(options);
  ThreadPool pool(control);
  Study study(model, options, pool);
  const auto reader =
      OpenLabelled(study.model.RequiredColumns(), data, options.read, options.weight);
  if (!study.model.schema().RowsAreIndependent()) {
    return Report(model, reader->ReadAll(pool), options, control);
  }
  study.scorer.AddAll(*reader, options.weight, pool);
  return Write(study, {reader->source()});
}

Reported Report(const Model& model, const Table& table, const ReportOptions& options,
                const Control& control) {
  Check(options);
  ThreadPool pool(control);
  Study study(model, options, pool);
  return Write(study, study.model.Score(table, {options.weight}, study.scorer, pool), table);
}

}  // namespace lamella
