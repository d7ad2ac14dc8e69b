#pragma once

// Options holds the settings of the kernel SVM learner. The help text in Declare() describes each.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "features/output_spec.h"
#include "lamella/base/options.h"
#include "svm/kernel/kernel.h"
#include "svm/model.h"

namespace lamella::svm {

// An empty optional means "auto". A fit fills in each one that applies to its formulation and
// kernel.
struct Options {
  KernelKind kernel = KernelKind::kRbf;
  std::optional<double> cost;
  std::optional<double> gamma;
  std::optional<std::int64_t> degree;
  std::optional<double> coef0;
  std::optional<double> nu;
  bool one_class = false;
  std::optional<double> epsilon;
  std::optional<bool> squared_hinge;
  bool probability = false;
  double tolerance = 1e-3;
  std::optional<std::int64_t> steps;
  double cache = 500;

  std::vector<Option> Declare();

  // Throws UsageError if the options contradict one another.
  void Check() const;

  // Returns whether C is infinite, or so large that it might as well be.
  [[nodiscard]] bool HasHardMargin() const;

  // Returns the formulation that these options select for a target.
  [[nodiscard]] Formulation FormulationFor(OutputSpec output) const;
};

// Returns the kernel's name as --kernel spells it.
std::string_view Name(KernelKind kind);

}  // namespace lamella::svm
