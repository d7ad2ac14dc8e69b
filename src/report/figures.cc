#include "report/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "features/scaler.h"
#include "lamella/base/text.h"

namespace lamella {
namespace {

using enum Figure::Kind;

std::vector<Figure> Listed(const Compared<ClassScores>& scores, const TargetInfo& target) {
  const auto& [model, baseline] = scores;
  std::vector<Figure> figures = {
      {"accuracy", "accuracy", kMean, model.accuracy, baseline.accuracy},
      {"balanced_accuracy", "balanced accuracy", kOverall, model.balanced_accuracy,
       baseline.balanced_accuracy},
      {"log_loss", "log-loss", kMean, model.log_loss, baseline.log_loss,
       model.log_loss.has_value()},
      {"auc", "AUC", kOverall, model.auc, baseline.auc, model.auc.has_value()}};
  if (!model.rarer || !baseline.rarer) return figures;
  const RarerClass& own = *model.rarer;
  const RarerClass& base = *baseline.rarer;
  const bool rare = own.share <= 0.3 || target.threshold;  // then accuracy says little
  figures.insert(figures.end(),
                 {{"precision", "precision for " + target.classes[own.index], kOverall,
                   own.precision, base.precision, rare},
                  {"recall", "recall", kOverall, own.recall, base.recall, rare},
                  {"f1", "F1", kOverall, own.f1, base.f1, rare},
                  {"average_precision", "average precision", kOverall, own.average_precision,
                   base.average_precision, rare && own.average_precision}});
  return figures;
}

std::vector<Figure> Listed(const Compared<RegressionScores>& scores, const TargetInfo& /*target*/) {
  const auto& [model, baseline] = scores;
  return {{"rmse", "RMSE", kSize, model.rmse, baseline.rmse},
          {"mae", "MAE", kSize, model.mae, baseline.mae},
          {"r2", "R²", kOverall, model.r2, baseline.r2}};
}

std::vector<Figure> Listed(const OutlierScores& scores, const TargetInfo& /*target*/) {
  return {{"outliers", "fraction of outliers", kMean, scores.outliers}};
}

}  // namespace

std::string Figure::Spelled(std::optional<double> number) const {
  if (!number) return "n/a";
  return kind == kSize ? fmt::format("{:.6g}", *number)
                       : fmt::format("{:.4f}", std::abs(*number) < 5e-5 ? 0 : *number);
}

std::vector<Figure> FiguresOf(const Evaluation& evaluation, std::span<const TargetInfo> targets,
                              std::size_t target) {
  return std::visit([&](const auto& scores) { return Listed(scores, targets[target]); },
                    evaluation.targets[target]);
}

std::vector<std::optional<Spread>> SpreadsOf(std::span<const Figure> figures,
                                             std::span<const Evaluation> evaluations,
                                             std::span<const TargetInfo> targets,
                                             std::size_t target) {
  std::vector<std::vector<WeightedValue>> values(figures.size());
  for (const Evaluation& evaluation : evaluations) {
    const std::vector<Figure> own = FiguresOf(evaluation, targets, target);
    for (std::size_t i = 0; i < std::min(own.size(), figures.size()); ++i) {
      // A fold of one row has only the plain means. One may also have another rarer class.
      const bool counts = evaluation.rows > 1 || own[i].kind == kMean || own[i].label == "MAE";
      if (own[i].label != figures[i].label) break;
      if (counts && own[i].value) values[i].push_back({*own[i].value, 1});
    }
  }
  std::vector<std::optional<Spread>> spreads(figures.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].size() < 2) continue;
    const auto count = static_cast<double>(values[i].size());
    const auto [least, most] = std::ranges::minmax(values[i], {}, &WeightedValue::value);
    const Scaler scaler = StandardScaler(values[i]);
    spreads[i] = {scaler.centre,
                  least.value < most.value ? scaler.scale * std::sqrt(count / (count - 1)) : 0};
  }
  return spreads;
}

std::string AsArguments(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings) {
    text += fmt::format("{}--{} {}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

std::string SomeOf(std::span<const std::string> names) {
  constexpr std::size_t kShown = 8;
  const auto shown = names.first(std::min(names.size(), kShown));
  return fmt::format("{}{}", fmt::join(shown, ", "), names.size() > kShown ? ", ..." : "");
}

std::string UnitOf(const ModelInfo& model) {
  return model.sequences && model.sequences->label_per == LabelPer::kSequence ? "sequence" : "row";
}

std::string Treatment(const ColumnInfo& column, std::span<const TargetInfo> targets) {
  const auto target = std::ranges::find(targets, column.name, &TargetInfo::name);
  if (column.kind == ColumnKind::kTarget && target != targets.end()) {
    if (target->classes.empty()) return "regression";
    return fmt::format("classification, {}: {}", Count(target->classes.size(), "class"),
                       SomeOf(target->classes));
  }
  if (HasRole(column.kind)) return "";
  if (!IsInput(column.kind)) {
    return column.detail.empty() ? "set aside" : "set aside: " + column.detail;
  }
  if (column.gaps == 0) return column.detail;
  return column.detail + (column.detail.empty() ? "" : ", ") +
         fmt::format("{} missing", column.gaps);
}

}  // namespace lamella
