#include "pipeline/explain/explain.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/append.h"
#include "pipeline/explain/probe.h"

namespace lamella {
namespace {

constexpr std::size_t kBlockRows = 1024;

// Returns a few weighted values that stand for a column's training distribution. For text that is
// just the empty string.
std::map<Probe::Value, double> TypicalCells(const FeatureColumn& input) {
  constexpr std::size_t kFew = 5;
  if (input.encoder->is_matrix()) return {{input.encoder->scaler()->centre, 1}};
  if (!input.distribution) return {{"", 1}};
  const auto& [deciles, shares] = *input.distribution;
  std::map<Probe::Value, double> cells;
  if (const auto categories = input.encoder->categories(); !categories.empty()) {
    for (std::size_t i = 0; i < std::min(kFew, categories.size()); ++i) {
      cells[categories[i]] = shares.at(i) + 1e-9;
    }
    return cells;
  }
  const double missing = shares[ColumnDistribution::kMissing];
  if (missing > 0) cells[Probe::ValueOf(input, std::numeric_limits<double>::infinity())] = missing;
  for (std::size_t i = 0; i < kFew; ++i) {
    cells[Probe::ValueOf(input, deciles.at(2 * i + 1))] += (1 - missing) / kFew;
  }
  return cells;
}

// Returns the quantity whose change is an effect: the predicted value for regression, and otherwise
// the log-odds of class `label`, or its score's lead over the mean score.
double Strength(const TargetPredictions& predicted, std::size_t classes, std::size_t row,
                std::size_t label) {
  constexpr double kTiny = std::numeric_limits<float>::min();
  if (classes == 0) return predicted.values[row];
  const auto class_scores = std::span(ClassScoresIn(predicted)).subspan(row * classes, classes);
  double others = 0;
  for (std::size_t k = 0; k < classes; ++k) others += k == label ? 0 : class_scores[k];
  if (predicted.probabilities.empty()) {
    const auto count = static_cast<double>(classes);
    return ((count - 1) * class_scores[label] - others) / count;
  }
  return std::log(std::max<double>(class_scores[label], kTiny) / std::max(others, kTiny));
}

// Explains a block of a table's rows, keeping the strongest reasons of each.
class BlockExplainer {
 public:
  BlockExplainer(const ModelImpl& model, const Table& table, const Predicted& predicted,
                 std::span<const std::uint32_t> rows, std::vector<std::vector<Reason>>& reasons,
                 ThreadPool& pool)
      : outputs_(model.schema().OutputSpecsOfTargets()),
        predicted_(predicted),
        rows_(rows),
        reasons_(reasons),
        count_(reasons[0].size() / table.rows()),
        probe_(model, table, rows, pool) {}

  void AgainstTypical(const Attribute& attribute, const FeatureColumn& input) {
    const std::map<Probe::Value, double> cells = TypicalCells(input);
    double total = 0;
    for (const auto& [value, weight] : cells) total += weight;
    std::vector<double> effects;
    for (const auto& [value, weight] : cells) {
      AddMultiple(effects, EffectsOf(probe_.Set(attribute, {&value, 1})), weight / total);
    }
    const std::string name = attribute.Name();
    for (std::size_t row = 0; row < rows_.size(); ++row) Offer(row, name, effects);
  }

  // Explains a sparse column. Each row has few entries, so pass k zeroes the k-th entry of every
  // row.
  void AgainstZeros(const std::string& column) {
    const SparseColumn sparse = std::get<SparseColumn>(probe_.table().Find(column)->cells);
    for (std::size_t pass = 0;; ++pass) {
      SparseColumn without = sparse;
      std::vector<std::size_t> changed;
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (sparse.starts[row] + pass >= sparse.starts[row + 1]) continue;
        without.values[sparse.starts[row] + pass] = 0;
        changed.push_back(row);
      }
      if (changed.empty()) return;
      const std::vector<double> effects = EffectsOf({{column}, std::move(without)});
      for (const std::size_t row : changed) {
        Offer(row, Attribute{column, sparse.indices[sparse.starts[row] + pass]}.Name(), effects);
      }
    }
  }

 private:
  // Returns rows x targets effects: the strength of each prediction, less its strength after a
  // change.
  std::vector<double> EffectsOf(Probe::Change change) {
    const Predicted changed = probe_.Predict(std::move(change));
    std::vector<double> effects;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        // With two classes the effect is always on the second, so that its sign means the same in
        // every row.
        const std::size_t label = outputs_[i].classes() > 2 ? predicted_[i].labels[rows_[row]] : 1;
        effects.push_back(Strength(predicted_[i], outputs_[i].classes(), rows_[row], label) -
                          Strength(changed[i], outputs_[i].classes(), row, label));
      }
    }
    return effects;
  }

  // Inserts a column among the reasons of a row, for each target where its effect is strong enough.
  void Offer(std::size_t row, const std::string& name, std::span<const double> effects) {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const double effect = effects[row * outputs_.size() + i];
      const auto own = std::span(reasons_[i]).subspan(rows_[row] * count_, count_);
      const auto weaker = std::ranges::find_if(
          own, [&](const Reason& other) { return std::abs(other.effect) < std::abs(effect); });
      if (weaker == own.end()) continue;
      std::shift_right(weaker, own.end(), 1);
      *weaker = {name, effect};
    }
  }

  OutputSpecs outputs_;
  const Predicted& predicted_;
  std::span<const std::uint32_t> rows_;
  std::vector<std::vector<Reason>>& reasons_;
  std::size_t count_;
  Probe probe_;
};

}  // namespace

std::vector<std::vector<Reason>> ReasonsFor(const ModelImpl& model, const Table& table,
                                            const Predicted& predicted, std::size_t count,
                                            ThreadPool& pool) {
  std::vector reasons(model.targets().size(), std::vector<Reason>(table.rows() * count));
  if (reasons[0].empty()) return reasons;
  std::map<std::string_view, const FeatureColumn*> features;
  for (const FeatureColumn* own : model.FeatureColumns()) features.try_emplace(own->column, own);
  const Rows all = Rows::AllOf(table);
  for (std::size_t first = 0; first < all.size(); first += kBlockRows) {
    const auto rows =
        std::span(all.indices).subspan(first, std::min(kBlockRows, all.size() - first));
    BlockExplainer block(model, table, predicted, rows, reasons, pool);
    for (const auto& [column, input] : features) {
      if (input->encoder->sparse() != nullptr) {
        block.AgainstZeros(input->column);
      } else if (input->encoder->is_matrix()) {
        for (const std::uint32_t i : input->encoder->Indices()) {
          block.AgainstTypical({input->column, i}, *input);
        }
      } else {
        block.AgainstTypical({input->column}, *input);
      }
    }
  }
  return reasons;
}

}  // namespace lamella
