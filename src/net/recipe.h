#pragma once

// The rules that turn a net's "auto" options into values, mostly from the shape of the table. They
// are the recipe behind the defaults of `mlp`. The recurrent nets share some of them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "learner/learner.h"
#include "net/options.h"

namespace lamella::net {

// Gives the option this value, unless it already has one.
template <class T>
void SetIfAuto(std::optional<T>& option, const std::type_identity_t<T>& value) {
  option = option.value_or(value);
}

// Returns whether the net will embed its columns, provided that the shape of the table allows it.
bool MayEmbed(const Options& options);

// Resolves the optimizer's options. `weight_decay` is the default for AdamW.
void ResolveOptimizer(Options& options, double weight_decay);

// Returns a feed-forward net's options with every "auto" resolved, except for the patience and the
// label smoothing, which depend on whether rows are held out. It reads only the shape of the rows.
Options Resolved(Options options, const Examples& training);

// Resolves --precision. bf16 pays only where the matrix products are `large`.
void ResolvePrecision(Options& options, bool large);

// Resolves --patience. Without held-out rows, a run stops early only if an option asks for that.
void ResolvePatience(Options& options, bool holds_out);

// Resolves --label-smoothing. Smoothing biases the probabilities, so it is a default only where
// temperature scaling on held-out rows can correct them.
void ResolveSmoothing(Options& options, const Examples& training, bool holds_out);

// Returns a fold for each training row, or nothing if the fit does not validate on folds or too few
// rows would be held out. Member k of each group of the ensemble holds out fold k, and there may be
// more folds than members.
std::vector<std::uint8_t> FoldsFor(const Options& options, std::size_t rows,
                                   const FitContext& context);

// Returns the number of rows that some member holds out.
std::size_t RowsHeldOut(const Options& options, std::span<const std::uint8_t> folds);

}  // namespace lamella::net
