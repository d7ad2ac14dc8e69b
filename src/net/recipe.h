#pragma once

#include <cstdint>

#include "learner/learner.h"
#include "net/options.h"

namespace lamella::net {

template <class T>
void IfAuto(std::optional<T>& option, const std::type_identity_t<T>& value) {
  option = option.value_or(value);
}

// Whether the net will have an embedding, if the shape of the table allows one.
bool MayEmbed(const Options& options);

// Those of the optimizer. The decay is for AdamW.
void ResolveOptimizer(Options& options, double weight_decay);

// The options with a value for each that was "auto", but for the patience and the smoothing.
// It goes by the shape of the rows alone.
Options Resolved(Options options, const Examples& training);

// Without held-out rows, a run stops early only if an option asks for that.
void ResolvePatience(Options& options, bool holds_out);

// Smoothed labels need a temperature to undo them, and that needs held-out rows.
void ResolveSmoothing(Options& options, const Examples& training, bool holds_out);

// A fold for each row, or none if the rows do not divide. There may be more than the members hold
// out.
std::vector<std::uint8_t> FoldsFor(const Options& options, std::size_t rows,
                                   const FitContext& context);
std::size_t RowsHeldOut(const Options& options, std::span<const std::uint8_t> folds);

}  // namespace lamella::net
