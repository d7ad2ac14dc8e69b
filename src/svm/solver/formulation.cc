#include "svm/solver/formulation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/append.h"

namespace lamella::svm {
namespace {

using enum Formulation;

// A margin smaller than this multiple of the gap may be only an artefact of the gap.
constexpr double kClearMargin = 10;

// Returns the total weights of the positive samples and of the negative samples.
std::array<double, 2> WeightsOf(std::span<const Sample> samples) {
  std::array<double, 2> weights = {0, 0};
  for (const Sample& sample : samples) weights.at(sample.target > 0 ? 0 : 1) += sample.weight;
  return weights;
}

// Returns a variable with the given sign, whose magnitude is between 0 and `bound`.
Variable Signed(std::uint32_t row, double sign, double bound, double linear) {
  return {
      .row = row, .lower = sign > 0 ? 0 : -bound, .upper = sign > 0 ? bound : 0, .linear = linear};
}

// Makes a feasible start for a nu formulation: each sign becomes a group, whose magnitudes are
// filled up to `total` from the first row on.
void FillGroups(std::span<Variable> variables, double total) {
  std::array<double, 2> left = {total, total};
  for (Variable& variable : variables) {
    variable.group = variable.upper > 0 ? 0 : 1;
    const double size = std::min(left.at(variable.group), variable.upper - variable.lower);
    left.at(variable.group) -= size;
    variable.value = variable.group == 0 ? size : -size;
  }
}

std::vector<Variable> MakeVariables(std::span<const Sample> samples, const SolverParams& params,
                                    std::array<double, 2> weights) {
  const Formulation formulation = params.formulation;
  std::vector<Variable> variables;
  variables.reserve(samples.size() * (IsRegression(formulation) ? 2 : 1));
  for (const auto& [row, target, weight] : samples) {
    const double cost = params.cost * weight;
    if (IsRegression(formulation)) {
      const double epsilon = formulation == kEpsilonSvr ? params.epsilon : 0;
      variables.push_back(Signed(row, +1, cost, epsilon - target));
      variables.push_back(Signed(row, -1, cost, -epsilon - target));
    } else if (formulation != kCSvc) {
      variables.push_back(Signed(row, formulation == kOneClass ? 1 : target, weight, 0));
    } else if (params.squared_hinge) {
      variables.push_back(Signed(row, target, std::numeric_limits<double>::infinity(), -target));
      variables.back().ridge = 1 / (2 * cost);
    } else {
      variables.push_back(Signed(row, target, cost, -target));
    }
  }
  const double total = params.nu * (weights[0] + weights[1]);
  if (formulation == kOneClass) FillGroups(variables, total);
  if (formulation == kNuSvr) FillGroups(variables, params.cost * total / 2);
  // A fold may have too few of a class for a nu that suits all the rows.
  if (formulation == kNuSvc) FillGroups(variables, std::min({total / 2, weights[0], weights[1]}));
  return variables;
}

// The optimum is piecewise linear in C, so this extrapolates from the last two optima and clips to
// the bounds. It then scales down the sign that is in excess, to restore the equality constraint.
void StartFrom(const CostPath& start, double cost, std::span<Variable> variables) {
  const auto& [before, last] = start;
  const double reach = (cost - last.cost) / (last.cost - before.cost);
  double excess = 0;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    Variable& variable = variables[i];
    const double slope = last.values[i] - (before.values.empty() ? 0 : before.values[i]);
    const double bound = variable.upper > 0 ? variable.upper : variable.lower;
    const double size = (last.values[i] + reach * slope) / bound;
    variable.value = size > 1 - 1e-9 ? bound : size > 0 ? size * bound : 0;
    excess += variable.value;
  }
  for (const bool only_free : {true, false}) {
    const auto gives = [&](const Variable& variable) {
      return variable.value * excess > 0 &&
             (!only_free || (variable.value != variable.lower && variable.value != variable.upper));
    };
    double sum = 0;
    for (const Variable& variable : variables) sum += gives(variable) ? variable.value : 0;
    if (sum == 0) continue;
    const double kept = std::max(1 - excess / sum, 0.0);
    for (Variable& variable : variables) variable.value *= gives(variable) ? kept : 1;
    if (kept > 0) return;
    excess -= sum;
  }
}

// Returns half the distance between the multipliers of the two groups.
double Margin(const Solution& solution) {
  return (solution.multipliers[0] - solution.multipliers[1]) / 2;
}

// Returns the scale of the decision values of nu-SVC or a one-class SVM.
double ScaleOf(const Solution& solution, const SolverParams& params) {
  return params.formulation == kNuSvc ? Margin(solution) : std::abs(solution.multipliers[0]);
}

// Returns whether the gap is small relative to the decision values.
bool IsConvergedToScale(const Solution& solution, const SolverParams& params) {
  const double scale = ScaleOf(solution, params);
  return params.scales_tolerance ? solution.gap <= params.tolerance * scale : scale > 0;
}

// Solves with ever smaller tolerances until IsConvergedToScale. `unit` is the size of a
// coefficient, capped at 1.
Solution SolveToScale(Solver& solver, const SolverParams& params, double unit) {
  const double first = params.tolerance * (params.scales_tolerance ? unit : 1);
  const double least = 1e-4 * first;
  for (double tolerance = first;;) {
    const Solution solution = solver.Solve(tolerance);
    if (IsConvergedToScale(solution, params) || solution.stop != StopReason::kConverged ||
        tolerance <= least) {
      return solution;
    }
    tolerance = std::max({params.tolerance * ScaleOf(solution, params) / 2, tolerance / 30, least});
  }
}

// Turns the solution of the quadratic program into a decision function.
BoundaryFit ToBoundary(const Solution& solution, std::span<const Variable> variables,
                       std::span<const Sample> samples, const SolverParams& params) {
  const Formulation formulation = params.formulation;
  const bool two_groups = formulation == kNuSvc || formulation == kNuSvr;
  SolveStats run{solution.stop, solution.steps, solution.gap, solution.objective};
  run.rho = two_groups ? (solution.multipliers[0] + solution.multipliers[1]) / 2
                       : solution.multipliers[0];
  if (formulation == kOneClass && params.scales_tolerance && std::isfinite(solution.min_up) &&
      solution.stop == StopReason::kConverged) {
    const double slack = params.tolerance * std::min(1.0, std::abs(run.rho)) / 4;
    run.rho = std::min(run.rho, solution.min_up - slack);
  }

  KernelExpansion terms;
  double total = 0;
  const std::size_t sides = variables.size() / samples.size();
  for (std::size_t i = 0; i < variables.size(); i += sides) {
    const double value = variables[i].value + (sides == 2 ? variables[i + 1].value : 0);
    terms.Add(variables[i].row, value);
    total += std::abs(value);
    run.bounded += std::abs(value) >= variables[i].upper - variables[i].lower ? 1 : 0;
  }
  run.support = terms.size();

  if (formulation == kNuSvr) run.equivalent_parameter = -Margin(solution);
  if (formulation == kNuSvc) {
    // Dividing by the margin puts the free support vectors at +-1, as in C-SVC.
    const double margin = Margin(solution);
    const double scale = std::isnormal(margin) ? 1 / margin : 1;
    for (double& factor : terms.coefficients) factor *= scale;
    run.rho *= scale;
    if (run.objective) *run.objective *= scale * scale;
    run.equivalent_parameter = scale;
  } else if ((formulation == kCSvc || formulation == kEpsilonSvr) &&
             samples.front().weight == samples.back().weight) {
    run.equivalent_parameter =
        total / (params.cost * samples[0].weight * static_cast<double>(samples.size()));
  }
  return {{std::move(terms), run.rho}, run};
}

}  // namespace

DecisionBoundary ConstantBoundary(std::span<const Sample> samples) {
  const std::array<double, 2> weights = WeightsOf(samples);
  return {.rho = weights[0] > weights[1] ? -1.0 : 1.0};
}

BoundaryFit SolveBoundary(KernelMatrix& matrix, std::span<const Sample> samples,
                          const SolverParams& params, RowList query_rows, CostPath* start,
                          Workers& workers, const std::function<void(double gap)>& on_round) {
  const std::array<double, 2> weights = WeightsOf(samples);
  if (IsClassification(params.formulation) && (weights[0] == 0 || weights[1] == 0)) {
    const DecisionBoundary boundary = ConstantBoundary(samples);
    BoundaryFit constant{boundary, {.rho = boundary.rho}, Aligned<double>(query_rows.size())};
    std::ranges::fill(constant.decisions, -boundary.rho);
    return constant;
  }

  std::vector<Variable> variables = MakeVariables(samples, params, weights);
  const double unit = std::min(1.0, std::ranges::max(variables, {}, &Variable::value).value);
  const bool keeps_path = start != nullptr && !params.squared_hinge &&
                          (params.formulation == kCSvc || params.formulation == kEpsilonSvr);
  const bool warm = keeps_path && !start->last.values.empty() && params.cost > start->last.cost;
  if (warm) StartFrom(*start, params.cost, variables);
  Solver solver(matrix, variables, workers, {params.shrinking, on_round, params.max_steps, !warm});
  const bool scaled =
      params.formulation == kNuSvc || (params.formulation == kOneClass && params.scales_tolerance);
  const Solution solution =
      scaled ? SolveToScale(solver, params, unit) : solver.Solve(params.tolerance);
  if (keeps_path && solution.stop == StopReason::kConverged) {
    *start = {warm ? std::move(start->last) : CostPath::Optimum(),
              {params.cost, Mapped(variables, &Variable::value)}};
  }
  BoundaryFit solved = ToBoundary(solution, variables, samples, params);
  if (scaled && solution.stop == StopReason::kConverged && !IsConvergedToScale(solution, params)) {
    solved.run.has_margin = ScaleOf(solution, params) > kClearMargin * solution.gap;
    if (solved.run.has_margin) solved.run.stop = StopReason::kStalled;
  }
  try {
    if (solution.stop == StopReason::kInterrupted) return solved;
    solved.decisions = solver.Evaluate(solved.boundary.terms, query_rows);
    for (double& decision : solved.decisions) decision -= solved.boundary.rho;
  } catch (const Interrupted&) {
    solved.run.stop = StopReason::kInterrupted;
  }
  return solved;
}

}  // namespace lamella::svm
