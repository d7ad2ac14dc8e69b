#include "lamella/report/html.h"

#include <fmt/core.h>

#include "base/bind.h"
#include "base/diagnostics.h"
#include "base/strings.h"
#include "report/html/sections/sections.h"

namespace lamella {
namespace {

using report::Analysis;

// A page may be shared, so it names the data file but not its folder.
std::string WithoutFolder(std::string text, const Source& source) {
  const std::string name = std::filesystem::path(source.name).filename().string();
  for (std::size_t at = 0;
       name != source.name && (at = text.find(source.name, at)) != std::string::npos;
       at += name.size()) {
    text.replace(at, source.name.size(), name);
  }
  return text;
}

// Finishes the analysis, whose scorer has seen all the rows, and writes the page.
Reported Write(Analysis& analysis, const ScoredTable& scored, const Table& table = {}) {
  const Source& source = scored.source;
  analysis.Finish(source);
  const TargetInfo& target = analysis.info();
  const ModelInfo& model = analysis.model.info();
  const std::string purpose =
      target.one_class ? "finds outliers" : "predicts " + Quoted(target.name);
  report::Page page(
      analysis.options.title.empty() ? "A model that " + purpose : analysis.options.title,
      fmt::format(
          "The model {}{} with {}, and is scored here on {} {} of {}.", purpose,
          model.targets.size() > 1 ? fmt::format(" (one of its {} targets)", model.targets.size())
                                   : "",
          model.learner == kMixture ? "a mixture of learners" : model.learner,
          report::Number(static_cast<double>(analysis.evaluation.rows)),
          fmt::format("{}{}", report::UnitOf(model), analysis.evaluation.rows == 1 ? "" : "s"),
          WithoutFolder(source.name, source)));
  Reported reported{.rows = analysis.evaluation.rows, .verdict = AddVerdict(analysis, page)};
  AddDiagnostics(reported, analysis.evaluation.diagnostics);
  if (scored.backtest) report::AddForecast(analysis, table, *scored.backtest, page);
  for (const auto add : {report::AddTraining, report::AddErrors, report::AddDecisions,
                         report::AddUncertainty, report::AddImportance, report::AddSurface,
                         report::AddNetwork, report::AddWorstRows, report::AddColumns}) {
    analysis.pool.StopIfCancelled();
    add(analysis, page);
  }
  constexpr std::size_t kMostNotes = 30;
  for (std::size_t i = 0; i < std::min(reported.diagnostics.size(), kMostNotes); ++i) {
    const auto& [severity, code, message] = reported.diagnostics[i];
    page.Paragraph((severity == Severity::kNote ? "Note: " : "Warning: ") +
                   WithoutFolder(message.text(), source) + ".");
  }
  reported.html = page.Finish();
  return reported;
}

}  // namespace

std::vector<Option> ReportOptions::Declare() {
  return {
      BindColumns(
          "surface", surface,
          "The two numeric columns for the decision surface. By default, the most important."),
      BindColumn("target", target, "Which of several targets to report on. By default, the first."),
      BindColumn("weight", weight, "Row weights: a row of weight k counts as k rows."),
      BindText("title", "TEXT", title, "The page's heading."),
  };
}

Reported Report(const Model& model, const std::filesystem::path& data, const ReportOptions& options,
                const Control& control) {
  ThreadPool pool(control);
  Analysis analysis(model, options, pool);
  const auto reader =
      OpenLabelled(analysis.model.RequiredColumns(), data, options.read, options.weight);
  if (!analysis.model.schema().RowsAreIndependent()) {
    return Report(model, reader->ReadAll(pool), options, control);
  }
  analysis.scorer.AddAll(*reader, options.weight, pool);
  return Write(analysis, {reader->source()});
}

Reported Report(const Model& model, const Table& table, const ReportOptions& options,
                const Control& control) {
  ThreadPool pool(control);
  Analysis analysis(model, options, pool);
  return Write(analysis, analysis.model.Score(table, {options.weight}, analysis.scorer, pool),
               table);
}

}  // namespace lamella
