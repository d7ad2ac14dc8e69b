#include "net/train/tracer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"

namespace lamella::net {
namespace {

constexpr std::size_t kUnitsShown = 16;
constexpr std::size_t kInputsShown = 32;
constexpr std::size_t kRowsShown = 8;
constexpr std::size_t kErrorRows = 256;
constexpr std::size_t kMaxEpochsCharted = 256;

}  // namespace

Tracer::Tracer(const TraceSink& sink, const Network& network, const Examples& training)
    : sink_(sink),
      network_(network),
      training_(training),
      error_rows_(training.inputs.SampleOfRows(kErrorRows)),
      first_rows_(std::min(kRowsShown, training.rows())),
      columns_({"training loss", "validation loss"}) {
  std::iota(first_rows_.begin(), first_rows_.end(), 0);
  AddColumns("squared error", UnitNames(network.last()), true);
  const std::vector<std::size_t> weighted = network.WeightedLayers();
  for (const std::size_t layer : weighted) {
    if (network.PlanOf(layer).name == "output") continue;
    hidden_layers_.push_back(layer);
    for (const std::size_t row : first_rows_) {
      AddColumns(fmt::format("row {}", row + 1), UnitNames(layer),
                 row == 0 && layer == weighted[0]);
    }
  }
  for (const std::size_t layer : weighted) {
    const std::vector<std::string> inputs = InputNames(layer);
    const std::size_t units = std::min(network.layer(layer).shape.channels, kUnitsShown);
    for (std::size_t unit = 0; unit < units; ++unit) {
      AddColumns(fmt::format("weight into {}_{}", network.PlanOf(layer).name, unit + 1), inputs,
                 unit == 0 && layer == weighted[0]);
      weight_offsets_.push_back(network.layer(layer).affines[0].biases + unit);
      for (std::size_t i = 0; i + 1 < inputs.size(); ++i) {
        weight_offsets_.push_back(network.layer(layer).affines[0].OffsetOf(i, unit));
      }
    }
  }
  sink.begin(columns_);
}

void Tracer::AddColumns(std::string title, const std::vector<std::string>& names, bool charted) {
  if (charted) chart_starts_.push_back(columns_.size());
  for (const std::string& name : names) columns_.push_back(fmt::format("{}: {}", title, name));
  if (charted) history_.charts.push_back({std::move(title), names});
}

std::vector<std::string> Tracer::UnitNames(std::size_t layer) const {
  const std::string& name = layer == network_.last() ? "output" : network_.PlanOf(layer).name;
  std::vector<std::string> names(std::min(network_.layer(layer).shape.size(), kUnitsShown));
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{}_{}", name, i + 1);
  return names;
}

std::vector<std::string> Tracer::InputNames(std::size_t layer) const {
  std::vector<std::string> names = {"bias"};
  const bool dense = network_.layer(layer).AsDense() != nullptr;
  for (const std::size_t source : network_.SourcesOf(layer)) {
    const std::size_t units =
        dense ? network_.SizeOf(source) : network_.layer(layer).affines[0].FanIn();
    for (std::size_t i = 0; i < units && names.size() <= kInputsShown; ++i) {
      const bool named = dense && source == 0 && network_.embedding().empty();
      names.push_back(
          named ? sink_.name_of(i)
                : fmt::format("{}_{}", dense && source > 0 ? network_.PlanOf(source).name : "input",
                              i + 1));
    }
  }
  return names;
}

std::vector<double> Tracer::UnitErrors(const Floats& parameters, ThreadPool& pool) const {
  const std::size_t units = network_.outputs().Units();
  const std::vector<float> outputs =
      network_.Activations(parameters, training_.inputs, error_rows_, network_.last(), pool);
  std::vector<double> errors(std::min(units, kUnitsShown));
  for (std::size_t k = 0, target = 0; k < errors.size(); ++k) {
    const Head& head = network_.outputs().head(target);
    for (std::size_t r = 0; r < error_rows_.size(); ++r) {
      const std::optional<float> wanted =
          head.UnitTarget(training_, error_rows_[r], k - head.first_unit);
      if (!wanted) break;
      errors[k] +=
          std::pow(*wanted - outputs[r * units + k], 2) / static_cast<double>(error_rows_.size());
    }
    if (k + 1 == head.first_unit + head.units) ++target;
  }
  return errors;
}

void Tracer::Add(int epoch, double training_loss, double validation_loss, const Floats& parameters,
                 ThreadPool& pool) {
  std::vector<double> values = {training_loss, validation_loss};
  Append(values, UnitErrors(parameters, pool));
  for (const std::size_t layer : hidden_layers_) {
    const std::vector<float> all =
        network_.Activations(parameters, training_.inputs, first_rows_, layer, pool);
    const std::size_t units = all.size() / first_rows_.size();
    for (auto row = all.begin(); row != all.end(); row += static_cast<std::ptrdiff_t>(units)) {
      std::copy_n(row, std::min(units, kUnitsShown), std::back_inserter(values));
    }
  }
  for (const std::size_t offset : weight_offsets_) values.push_back(parameters[offset]);
  sink_.add(epoch, values);

  // The charts go into the model file, so they skip the epochs of a net that has diverged.
  if (!std::all_of(values.begin() + 2, values.end(), [](double x) { return std::abs(x) < 1e30; })) {
    return;
  }
  const auto is_off_stride = [&](const auto& kept) {
    return static_cast<int>(kept[0]) % stride_ != 0;
  };
  if (kept_.size() > kMaxEpochsCharted) stride_ *= 2;
  std::erase_if(kept_, is_off_stride);
  values[0] = epoch;
  kept_.push_back(std::move(values));
}

History Tracer::Finish() && {
  for (const std::vector<double>& values : kept_) {
    history_.epochs.push_back(values[0]);
    for (std::size_t i = 0; i < chart_starts_.size(); ++i) {
      History::Chart& chart = history_.charts[i];
      Append(chart.values, std::span(values).subspan(chart_starts_[i], chart.lines.size()));
    }
  }
  return std::move(history_);
}

}  // namespace lamella::net
