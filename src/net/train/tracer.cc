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
constexpr std::size_t kRowsProbed = 256;
constexpr std::size_t kMostEpochsKept = 256;

}  // namespace

Tracer::Tracer(const TraceSink& tracing, const Network& network, const Examples& training)
    : tracing_(tracing),
      network_(network),
      training_(training),
      probe_(std::min(kRowsProbed, training.rows())),
      first_(std::min(kRowsShown, training.rows())),
      columns_({"training loss", "validation loss"}) {
  for (std::size_t i = 0; i < probe_.size(); ++i) probe_[i] = i * training.rows() / probe_.size();
  std::iota(first_.begin(), first_.end(), 0);
  AddGroup("squared error", UnitNames(network.last()), true);
  const std::vector<std::size_t> weighted = network.WeightedLayers();
  for (const std::size_t layer : weighted) {
    if (network.PlanOf(layer).name == "output") continue;
    hidden_.push_back(layer);
    for (const std::size_t row : first_) {
      AddGroup(fmt::format("row {}", row + 1), UnitNames(layer), row == 0 && layer == weighted[0]);
    }
  }
  for (const std::size_t layer : weighted) {
    const std::vector<std::string> inputs = InputNames(layer);
    const std::size_t units = std::min(network.layer(layer).shape.channels, kUnitsShown);
    for (std::size_t unit = 0; unit < units; ++unit) {
      AddGroup(fmt::format("weight into {}_{}", network.PlanOf(layer).name, unit + 1), inputs,
               unit == 0 && layer == weighted[0]);
      weights_.push_back(network.layer(layer).affines[0].biases + unit);
      for (std::size_t i = 0; i + 1 < inputs.size(); ++i) {
        weights_.push_back(network.layer(layer).affines[0].OffsetOf(i, unit));
      }
    }
  }
  tracing.begin(columns_);
}

void Tracer::AddGroup(std::string title, const std::vector<std::string>& names, bool charted) {
  if (charted) starts_.push_back(columns_.size());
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
          named ? tracing_.name_of(i)
                : fmt::format("{}_{}", dense && source > 0 ? network_.PlanOf(source).name : "input",
                              i + 1));
    }
  }
  return names;
}

// The mean of (t - o)^2 for each output unit.
std::vector<double> Tracer::Errors(const Floats& parameters, ThreadPool& pool) const {
  const std::size_t units = network_.outputs().Units();
  const std::vector<float> outputs =
      network_.Activations(parameters, training_.inputs, probe_, network_.last(), pool);
  std::vector<double> errors(std::min(units, kUnitsShown));
  for (std::size_t r = 0; r < probe_.size(); ++r) {
    const std::vector<float> wanted = network_.outputs().WantedFor(training_, probe_[r]);
    for (std::size_t k = 0; k < errors.size(); ++k) {
      errors[k] +=
          std::pow(wanted[k] - outputs[r * units + k], 2) / static_cast<double>(probe_.size());
    }
  }
  return errors;
}

void Tracer::Add(int epoch, double training_loss, double validation_loss, const Floats& parameters,
                 ThreadPool& pool) {
  std::vector<double> values = {training_loss, validation_loss};
  Append(values, Errors(parameters, pool));
  for (const std::size_t layer : hidden_) {
    const std::vector<float> all =
        network_.Activations(parameters, training_.inputs, first_, layer, pool);
    const std::size_t units = all.size() / first_.size();
    for (auto row = all.begin(); row != all.end(); row += static_cast<std::ptrdiff_t>(units)) {
      std::copy_n(row, std::min(units, kUnitsShown), std::back_inserter(values));
    }
  }
  for (const std::size_t offset : weights_) values.push_back(parameters[offset]);
  tracing_.add(epoch, values);

  if (!std::all_of(values.begin() + 2, values.end(), [](double x) { return std::abs(x) < 1e30; })) {
    return;
  }
  const auto is_between = [&](const auto& kept) {
    return static_cast<int>(kept[0]) % stride_ != 0;
  };
  if (kept_.size() > kMostEpochsKept) stride_ *= 2;
  std::erase_if(kept_, is_between);
  values[0] = epoch;
  kept_.push_back(std::move(values));
}

History Tracer::Finish() && {
  for (const std::vector<double>& values : kept_) {
    history_.epochs.push_back(values[0]);
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      History::Chart& chart = history_.charts[i];
      Append(chart.values, std::span(values).subspan(starts_[i], chart.lines.size()));
    }
  }
  return std::move(history_);
}

}  // namespace lamella::net
