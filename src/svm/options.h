#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lamella/base/options.h"
#include "svm/kernel/kernel.h"
#include "svm/machine.h"

namespace lamella::svm {

// An empty option is "auto". After a fit it stays so only where it does not apply.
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

  // Throws UsageError if options are at odds with one another.
  void Check() const;

  // Whether the cost is infinite, or as good as infinite.
  [[nodiscard]] bool HasHardMargin() const;

  // For a target with that many classes; 0 for a number.
  [[nodiscard]] Formulation FormulationFor(std::size_t classes) const;
};

std::string_view Name(KernelKind kind);

}  // namespace lamella::svm
