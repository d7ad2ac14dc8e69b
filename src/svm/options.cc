#include "svm/options.h"

#include <array>
#include <utility>

#include "base/bind.h"
#include "learner/learner.h"

namespace lamella::svm {
namespace {

constexpr std::array<std::pair<std::string_view, KernelKind>, 6> kKernels = {{
    {"rbf", KernelKind::kRbf},
    {"linear", KernelKind::kLinear},
    {"polynomial", KernelKind::kPolynomial},
    {"sigmoid", KernelKind::kSigmoid},
    {"precomputed", KernelKind::kPrecomputed},
    {"custom", KernelKind::kCustom},
}};

constexpr double kLargest = 1e100;  // so that sums and their products stay finite

}  // namespace

std::string_view Name(KernelKind kind) {
  return std::ranges::find(kKernels, kind, [](const auto& named) { return named.second; })->first;
}

std::vector<Option> Options::Declare() {
  constexpr Range kPositive = {.high = kLargest, .excludes_low = true};
  return {
      BindChoice("kernel", kernel, {kKernels.begin(), kKernels.end()},
                 "The kernel function. With precomputed, the data is the kernel matrix. A custom "
                 "kernel is a function passed from C++."),
      BindNumber("cost", cost, {.excludes_low = true, .excludes_high = false},
                 "C, the inverse strength of regularisation: a larger value fits the training rows "
                 "more closely. Give inf for a hard margin. Auto is 1."),
      BindNumber("gamma", gamma, kPositive,
                 "The kernel coefficient, applied to the scaled features. Auto is 1 / (total "
                 "variance) for rbf, 1 / (mean squared row norm) for polynomial, and a tenth of "
                 "the latter for sigmoid."),
      BindNumber("degree", degree, Between(1, 100),
                 "The degree of the polynomial kernel. Auto is 3."),
      BindNumber("coef0", coef0, Between(-kLargest, kLargest),
                 "The kernel's constant term. Auto is 1 for polynomial, and -1 for sigmoid."),
      BindNumber(
          "nu", nu, {.high = 1, .excludes_low = true, .excludes_high = false},
          "Selects nu-SVC or nu-SVR. Nu is an upper bound on the fraction of margin errors, and a "
          "lower bound on the fraction of support vectors. With --one-class, auto is 0.1."),
      BindFlag("one-class", one_class,
               "Train a one-class SVM, which needs no target and detects outliers."),
      BindNumber("epsilon", epsilon, AtLeast(0),
                 "The epsilon of the epsilon-insensitive regression loss, in the target's units: "
                 "smaller errors are not penalised. Auto is a twentieth of the target's spread."),
      BindChoice("loss", squared_hinge,
                 {{"auto", std::nullopt}, {"hinge", false}, {"squared-hinge", true}},
                 "The classification loss. Auto is hinge."),
      BindFlag("probability", probability,
               "Estimate class probabilities by Platt scaling on five folds. Training takes about "
               "four times as long."),
      BindNumber("tolerance", tolerance, Above(0),
                 "Stop when the largest violation of the optimality (KKT) conditions is below this "
                 "value."),
      BindNumber("steps", steps, AtLeast(1),
                 "Maximum SMO iterations for each pair of classes, checked after each working set. "
                 "Auto is 50 million, or more for over 100,000 rows."),
      BindNumber("cache", cache, AtLeast(0), "The size of the kernel cache, in megabytes."),
  };
}

void Options::Check() const {
  const auto refuse = [](bool given, std::string_view option, const Message& where) {
    if (given) throw InapplicableOption(option, where);
  };
  const std::string to_kernel = fmt::format("to the {} kernel", Name(kernel));
  refuse(gamma && !HasGamma(kernel), "gamma", to_kernel);
  refuse(coef0 && !HasCoef0(kernel), "coef0", to_kernel);
  refuse(degree && kernel != KernelKind::kPolynomial, "degree", to_kernel);
  // The squared hinge leaves coefficients unbounded, so an indefinite kernel may have no optimum.
  refuse(squared_hinge == true && kernel == KernelKind::kSigmoid, "loss squared-hinge", to_kernel);
  refuse(one_class && cost, "cost", "with --one-class; use --nu");
  refuse(nu && HasHardMargin(), "cost inf", "with --nu");
  refuse(one_class && probability, "probability", "with --one-class");
  const char* by_nu = one_class ? "with --one-class" : "with --nu";
  refuse((one_class || nu) && epsilon, "epsilon", by_nu);
  refuse((one_class || nu) && squared_hinge == true, "loss squared-hinge", by_nu);
}

bool Options::HasHardMargin() const { return cost >= kLargest; }

Formulation Options::FormulationFor(OutputSpec output) const {
  if (one_class) return Formulation::kOneClass;
  if (!output.is_classification()) return nu ? Formulation::kNuSvr : Formulation::kEpsilonSvr;
  return nu ? Formulation::kNuSvc : Formulation::kCSvc;
}

}  // namespace lamella::svm
