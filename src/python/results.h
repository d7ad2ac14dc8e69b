#pragma once

// Converts the library's predictions and diagnostics to Python objects.

#include <nanobind/nanobind.h>

#include <span>
#include <utility>
#include <vector>

#include "lamella/lamella.h"

namespace lamella::python {

// Returns an array for each target, with its predicted values or the indices of its classes.
nanobind::list PredictionArrays(std::vector<TargetPredictions> targets);

// Returns an array of rows x classes for each target, with probabilities or else with scores.
nanobind::list ClassScoreArrays(std::span<const TargetPredictions> targets,
                                std::span<const TargetInfo> infos);

// Cuts a message into pieces that alternate between plain text and the name of an option, so that
// the package can spell each option as its parameter. The first and last pieces are text.
nanobind::list Pieces(const Message& message);

// A diagnostic becomes a tuple of its severity, its code and the pieces of its message.
nanobind::tuple ToPython(const Diagnostic& diagnostic);
nanobind::list ToPython(const Diagnostics& diagnostics);

// Returns the pair that most methods of a model give: a value, and the diagnostics of `result`.
template <class Value, class Result>
nanobind::tuple Reply(Value&& value, const Result& result) {
  return nanobind::make_tuple(std::forward<Value>(value), ToPython(result.diagnostics));
}

}  // namespace lamella::python
