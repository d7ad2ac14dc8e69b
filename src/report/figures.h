#pragma once

// The scores of a target as a list, which the summaries, the JSON and the page all show.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lamella/pipeline/model.h"

namespace lamella {

struct Figure {
  enum class Kind {
    kMean,     // over rows, from 0 to about 1
    kOverall,  // such a score, which one row alone does not have
    kSize,     // in the target's units
  };

  const char* key;
  std::string label;
  Kind kind;
  std::optional<double> value;
  std::optional<double> baseline;
  bool worth_showing = true;

  [[nodiscard]] std::string Spelled(std::optional<double> number) const;
};

std::vector<Figure> FiguresOf(const Evaluation& evaluation, std::span<const TargetInfo> targets,
                              std::size_t target);

struct Spread {
  double mean;
  double deviation;
};

// For each of those figures, over the evaluations that have it; nothing if fewer than two do.
std::vector<std::optional<Spread>> SpreadsOf(std::span<const Figure> figures,
                                             std::span<const Evaluation> evaluations,
                                             std::span<const TargetInfo> targets,
                                             std::size_t target);

// Such as "--cost 10 --gamma 0.5".
std::string AsArguments(const Settings& settings);

// What gets one answer: a "row" or a "sequence".
std::string UnitOf(const ModelInfo& model);

// How a column is treated, or what a target is.
std::string Treatment(const ColumnInfo& column, std::span<const TargetInfo> targets);

// The first few, with commas between.
std::string SomeOf(std::span<const std::string> names);

}  // namespace lamella
