#include "svm/solver/formulation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace lamella::svm {
namespace {

using enum Formulation;

// A margin that is not this many times the gap may be nothing but its noise.
constexpr double kClearMargin = 10;

// Of the positive and the negative samples.
std::array<double, 2> WeightsOf(std::span<const Sample> samples) {
  std::array<double, 2> weights = {0, 0};
  for (const Sample& sample : samples) weights.at(sample.target > 0 ? 0 : 1) += sample.weight;
  return weights;
}

// A coefficient of one sign, whose size is between 0 and `bound`.
Variable Signed(std::uint32_t row, double sign, double bound, double linear) {
  return {
      .row = row, .lower = sign > 0 ? 0 : -bound, .upper = sign > 0 ? bound : 0, .linear = linear};
}

// Gives each sign a group, and shares out `total` within each, from the first row on.
void FillGroups(std::span<Variable> variables, double total) {
  std::array<double, 2> left = {total, total};
  for (Variable& variable : variables) {
    variable.group = variable.upper > 0 ? 0 : 1;
    const double size = std::min(left.at(variable.group), variable.upper - variable.lower);
    left.at(variable.group) -= size;
    variable.value = variable.group == 0 ? size : -size;
  }
}

std::vector<Variable> Pose(std::span<const Sample> samples, const Recipe& recipe,
                           std::array<double, 2> weights) {
  const Formulation formulation = recipe.formulation;
  std::vector<Variable> variables;
  variables.reserve(samples.size() * (IsRegression(formulation) ? 2 : 1));
  for (const auto& [row, target, weight] : samples) {
    const double cost = recipe.cost * weight;
    if (IsRegression(formulation)) {
      const double epsilon = formulation == kEpsilonSvr ? recipe.epsilon : 0;
      variables.push_back(Signed(row, +1, cost, epsilon - target));
      variables.push_back(Signed(row, -1, cost, -epsilon - target));
    } else if (formulation != kCSvc) {
      variables.push_back(Signed(row, formulation == kOneClass ? 1 : target, weight, 0));
    } else if (recipe.squared_hinge) {
      variables.push_back(Signed(row, target, std::numeric_limits<double>::infinity(), -target));
      variables.back().ridge = 1 / (2 * cost);
    } else {
      variables.push_back(Signed(row, target, cost, -target));
    }
  }
  const double total = recipe.nu * (weights[0] + weights[1]);
  if (formulation == kOneClass) FillGroups(variables, total);
  if (formulation == kNuSvr) FillGroups(variables, recipe.cost * total / 2);
  // A fold may have too few of a class for a nu that suits all the rows.
  if (formulation == kNuSvc) FillGroups(variables, std::min({total / 2, weights[0], weights[1]}));
  return variables;
}

// The optimum is piecewise linear in the cost, so this goes on along the line through the last two.
// Where that meets the bounds, the sign that is left with too much gives it up.
void StartFrom(const Start& start, double cost, std::span<Variable> variables) {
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

// Half the distance between the levels of the two groups.
double Margin(const Solution& solution) { return (solution.levels[0] - solution.levels[1]) / 2; }

// Of the decision values of nu-SVC or a one-class SVM.
double ScaleOf(const Solution& solution, const Recipe& recipe) {
  return recipe.formulation == kNuSvc ? Margin(solution) : std::abs(solution.levels[0]);
}

// Whether the gap is small beside the decision values.
bool IsToScale(const Solution& solution, const Recipe& recipe) {
  const double scale = ScaleOf(solution, recipe);
  return recipe.scales_tolerance ? solution.gap <= recipe.tolerance * scale : scale > 0;
}

// Solves again with smaller tolerances until it is. `unit` is the size of a coefficient, up to 1.
Solution SolveToScale(Solver& solver, const Recipe& recipe, double unit) {
  const double first = recipe.tolerance * (recipe.scales_tolerance ? unit : 1);
  const double least = 1e-4 * first;
  for (double tolerance = first;;) {
    const Solution solution = solver.Solve(tolerance);
    if (IsToScale(solution, recipe) || solution.stop != StopReason::kConverged ||
        tolerance <= least) {
      return solution;
    }
    tolerance = std::max({recipe.tolerance * ScaleOf(solution, recipe) / 2, tolerance / 30, least});
  }
}

// Turns the solver's answer into a decision function.
Solved Interpret(const Solution& solution, std::span<const Variable> variables,
                 std::span<const Sample> samples, const Recipe& recipe) {
  const Formulation formulation = recipe.formulation;
  const bool two_groups = formulation == kNuSvc || formulation == kNuSvr;
  Run run{solution.stop, solution.steps, solution.gap, solution.objective};
  run.rho = two_groups ? (solution.levels[0] + solution.levels[1]) / 2 : solution.levels[0];
  if (formulation == kOneClass && recipe.scales_tolerance && std::isfinite(solution.ceiling) &&
      solution.stop == StopReason::kConverged) {
    const double slack = recipe.tolerance * std::min(1.0, std::abs(run.rho)) / 4;
    run.rho = std::min(run.rho, solution.ceiling - slack);
  }

  Terms terms;
  double total = 0;
  const std::size_t sides = variables.size() / samples.size();
  for (std::size_t i = 0; i < variables.size(); i += sides) {
    const double value = variables[i].value + (sides == 2 ? variables[i + 1].value : 0);
    terms.Add(variables[i].row, value);
    total += std::abs(value);
    run.bounded += std::abs(value) >= variables[i].upper - variables[i].lower ? 1 : 0;
  }
  run.support = terms.size();

  if (formulation == kNuSvr) run.counterpart = -Margin(solution);
  if (formulation == kNuSvc) {
    // Dividing by the margin puts the free support vectors at +-1, as in C-SVC.
    const double margin = Margin(solution);

    const double scale = std::isnormal(margin) ? 1 / margin : 1;
    for (double& factor : terms.factors) factor *= scale;
    run.rho *= scale;
    if (run.objective) *run.objective *= scale * scale;
    run.counterpart = scale;
  } else if ((formulation == kCSvc || formulation == kEpsilonSvr) &&
             samples.front().weight == samples.back().weight) {
    run.counterpart =
        total / (recipe.cost * samples[0].weight * static_cast<double>(samples.size()));
  }
  return {{std::move(terms), run.rho}, run};
}

}  // namespace

Boundary ConstantBoundary(std::span<const Sample> samples) {
  const std::array<double, 2> weights = WeightsOf(samples);
  return {.rho = weights[0] > weights[1] ? -1.0 : 1.0};
}

Solved SolveBoundary(KernelMatrix& matrix, std::span<const Sample> samples, const Recipe& recipe,
                     RowList asked, Start* start, Crew& crew,
                     const std::function<void(double gap)>& on_round) {
  const std::array<double, 2> weights = WeightsOf(samples);
  if (IsClassification(recipe.formulation) && (weights[0] == 0 || weights[1] == 0)) {
    const Boundary boundary = ConstantBoundary(samples);
    Solved constant{boundary, {.rho = boundary.rho}, Aligned<double>(asked.size())};
    std::ranges::fill(constant.decisions, -boundary.rho);
    return constant;
  }

  std::vector<Variable> variables = Pose(samples, recipe, weights);
  const double unit = std::min(1.0, std::ranges::max(variables, {}, &Variable::value).value);
  const bool follows = start != nullptr && !recipe.squared_hinge &&
                       (recipe.formulation == kCSvc || recipe.formulation == kEpsilonSvr);
  const bool warm = follows && !start->last.values.empty() && recipe.cost > start->last.cost;
  if (warm) StartFrom(*start, recipe.cost, variables);
  Solver solver(matrix, variables, crew, {recipe.shrinking, on_round, recipe.most_steps, !warm});
  const bool scaled =
      recipe.formulation == kNuSvc || (recipe.formulation == kOneClass && recipe.scales_tolerance);
  const Solution solution =
      scaled ? SolveToScale(solver, recipe, unit) : solver.Solve(recipe.tolerance);
  if (follows && solution.stop == StopReason::kConverged) {
    *start = {warm ? std::move(start->last) : Start::Optimum(),
              {recipe.cost, std::vector<double>(variables.size())}};
    std::ranges::transform(variables, start->last.values.begin(), &Variable::value);
  }
  Solved solved = Interpret(solution, variables, samples, recipe);
  if (scaled && solution.stop == StopReason::kConverged && !IsToScale(solution, recipe)) {
    solved.run.has_margin = ScaleOf(solution, recipe) > kClearMargin * solution.gap;
    if (solved.run.has_margin) solved.run.stop = StopReason::kStalled;
  }
  try {
    if (solution.stop == StopReason::kInterrupted) return solved;
    solved.decisions = solver.Evaluate(solved.boundary.terms, asked);
    for (double& decision : solved.decisions) decision -= solved.boundary.rho;
  } catch (const Interrupted&) {
    solved.run.stop = StopReason::kInterrupted;
  }
  return solved;
}

}  // namespace lamella::svm
