#include "ir/program.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lamella::ops {
namespace {

std::vector<double> Rounded(std::vector<double> numbers, Type type) {
  for (double& number : numbers) {
    number = type == Type::kFloat ? static_cast<float>(number) : number;
  }
  return numbers;
}

std::size_t OpFor(const Operand& operand, const Value& like) {
  if (const auto* value = std::get_if<Value>(&operand)) return Cast(*value, like.type).op;
  const auto* list = std::get_if<std::vector<double>>(&operand);
  std::vector<double> numbers = list != nullptr ? *list : std::vector{std::get<double>(operand)};
  if (std::ranges::count(numbers, numbers[0]) == std::ssize(numbers)) numbers.resize(1);
  return like.program
      ->Add({Kind::kConstant, like.type, numbers.size(), {}, 0, Rounded(numbers, like.type)})
      .op;
}

// Returns whether the operation leaves its first operand unchanged, as x + 0 and x * 1 do.
bool IsIdentity(Kind kind, const Operand& second) {
  if (kind < Kind::kAdd || kind > Kind::kDiv) return false;
  const auto is_neutral = [&](double number) { return number == (kind <= Kind::kSub ? 0 : 1); };
  const auto* list = std::get_if<std::vector<double>>(&second);
  const auto* number = std::get_if<double>(&second);
  return list != nullptr ? std::ranges::all_of(*list, is_neutral)
                         : number != nullptr && is_neutral(*number);
}

Value Reduce(Kind kind, Value x, std::size_t group_size) {
  if (x.width == 0) return x;
  if (group_size == 0) group_size = x.width;
  if (group_size == 1) {
    return kind == Kind::kArgMax ? Gather(x, std::vector<std::int32_t>(x.width, -1)) : x;
  }
  return x.program->Add({kind, x.type, x.width / group_size, {x.op}, group_size});
}

// Detects a quantized matrix, in which each column holds integer multiples of 1/127 of its largest
// magnitude. Replaces such a matrix by the integers, and returns the columns' scales repeated
// `times` times. Leaves any other matrix alone, and returns ones.
std::vector<double> FactorOutScales(std::vector<double>& matrix, std::size_t columns,
                                    std::size_t times) {
  constexpr double kLargestByte = 127;
  constexpr std::size_t kFewestRows = 4;
  std::vector<double> steps(columns, 1e-300);
  for (std::size_t at = 0; at < matrix.size(); ++at) {
    steps[at % columns] = std::max(steps[at % columns], std::abs(matrix[at]) / kLargestByte);
  }
  bool exact = matrix.size() >= kFewestRows * columns &&
               !std::ranges::all_of(matrix, [](double x) { return x == std::floor(x); });
  for (std::size_t at = 0; exact && at < matrix.size(); ++at) {
    exact = std::abs(std::remainder(matrix[at] / steps[at % columns], 1)) < 5e-5;
  }
  for (std::size_t at = 0; exact && at < matrix.size(); ++at) {
    matrix[at] = std::round(matrix[at] / steps[at % columns]);
  }
  std::vector<double> factors(columns * times, 1);
  for (std::size_t at = 0; exact && at < factors.size(); ++at) factors[at] = steps[at % columns];
  return factors;
}

}  // namespace

Value Program::Add(Op op) {
  const Op& added = ops.emplace_back(std::move(op));
  return {this, ops.size() - 1, added.width, added.type};
}

Value Program::Add(Input input, Type type) {
  input.type = type;
  inputs.push_back(std::move(input));
  return Add({Kind::kInput, type, inputs.back().width, {}, inputs.size() - 1});
}

void Program::Prune() {
  std::vector<bool> needed(ops.size());
  for (const Output& output : outputs) needed[output.op] = true;
  for (std::size_t at = ops.size(); at-- > 0;) {
    for (const std::size_t operand : ops[at].operands) {
      needed[operand] = needed[operand] || needed[at];
    }
  }
  std::vector<std::size_t> positions(ops.size());
  std::vector<Op> kept;
  for (std::size_t at = 0; at < ops.size(); ++at) {
    if (!needed[at]) continue;
    positions[at] = kept.size();
    for (std::size_t& operand : kept.emplace_back(std::move(ops[at])).operands) {
      operand = positions[operand];
    }
  }
  ops = std::move(kept);
  for (Output& output : outputs) output.op = positions[output.op];
}

Value Value::Slice(std::size_t first, std::size_t count) const {
  std::vector<std::int32_t> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return Gather(*this, std::move(indices));
}

Value Apply(Kind kind, std::initializer_list<Operand> operands) {
  Value result;
  for (const Operand& operand : operands) {
    if (const auto* list = std::get_if<std::vector<double>>(&operand)) {
      result.width = std::max(result.width, list->size());
    }
    const auto* value = std::get_if<Value>(&operand);
    if (value == nullptr) continue;
    if (value->width == 0) return *value;
    result = {value->program, value->op, std::max(result.width, value->width),
              std::max(result.type, value->type)};
  }
  Op op{kind, result.type, result.width};
  const auto* first = std::get_if<Value>(operands.begin());
  if (first != nullptr && first->width == op.width && IsIdentity(kind, *std::rbegin(operands))) {
    return *first;
  }
  // A uniform constant is stored as one number, so some Value must supply the result's width.
  const bool needs_broadcast = std::ranges::none_of(operands, [&](const Operand& operand) {
    return std::holds_alternative<Value>(operand) && std::get<Value>(operand).width == op.width;
  });
  for (const Operand& operand : operands) {
    const auto* value = std::get_if<Value>(&operand);
    op.operands.push_back(
        OpFor(needs_broadcast && value != nullptr ? Repeat(*value, op.width) : operand, result));
  }
  return result.program->Add(std::move(op));
}

Value Cast(Value x, Type type) {
  if (x.width == 0 || x.type == type) return x;
  return x.program->Add({Kind::kCast, type, x.width, {x.op}});
}

Value IsFinite(Value x) { return Less(Abs(x), HUGE_VAL); }

Value Sum(Value x, std::size_t group_size) { return Reduce(Kind::kSum, x, group_size); }
Value ReduceMax(Value x, std::size_t group_size) { return Reduce(Kind::kReduceMax, x, group_size); }
Value ArgMax(Value x, std::size_t group_size) { return Reduce(Kind::kArgMax, x, group_size); }

Value OneHot(Value index, std::size_t width) {
  std::vector<double> positions(width);
  std::iota(positions.begin(), positions.end(), 0);
  return Equal(index, std::move(positions));
}

Value Concat(const std::vector<Value>& parts) {
  std::vector<Value> some;
  std::ranges::copy_if(parts, std::back_inserter(some), &Value::width);
  if (some.size() <= 1) return some.empty() ? Value() : some[0];
  Op op{Kind::kConcat, std::ranges::max(some, {}, &Value::type).type, 0};
  for (const Value& part : some) {
    op.operands.push_back(Cast(part, op.type).op);
    op.width += part.width;
  }
  return some[0].program->Add(std::move(op));
}

Value Gather(Value x, std::vector<std::int32_t> indices) {
  if (indices.empty()) return {};
  const auto is_in_place = [&](const std::int32_t& index) {
    return index == &index - indices.data();
  };
  if (indices.size() == x.width && std::ranges::all_of(indices, is_in_place)) return x;
  return x.program->Add({Kind::kGather, x.type, indices.size(), {x.op}, 0, {}, std::move(indices)});
}

Value Strided(Value x, std::size_t first, std::size_t stride) {
  std::vector<std::int32_t> indices;
  for (std::size_t i = first; i < x.width; i += stride) {
    indices.push_back(static_cast<std::int32_t>(i));
  }
  return Gather(x, std::move(indices));
}

Value Interleave(const std::vector<Value>& parts) {
  const Value all = Concat(parts);
  std::vector<std::int32_t> indices(all.width);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = static_cast<std::int32_t>(i % parts.size() * parts[0].width + i / parts.size());
  }
  return Gather(all, std::move(indices));
}

Value Repeat(Value x, std::size_t times) {
  std::vector<std::int32_t> indices(x.width * times);
  for (std::size_t at = 0; at < indices.size(); ++at) {
    indices[at] = static_cast<std::int32_t>(at / times);
  }
  return Gather(x, std::move(indices));
}

Value Take(std::vector<double> table, std::size_t width, Value rows) {
  if (rows.width == 0) return rows;
  std::vector<double> factors = FactorOutScales(table, width, rows.width);
  return rows.program->Add({Kind::kTake,
                            Type::kFloat,
                            rows.width * width,
                            {rows.op},
                            width,
                            Rounded(std::move(table), Type::kFloat)}) *
         std::move(factors);
}

Value MatMul(Value x, std::vector<double> weights, std::size_t units, Type type) {
  const std::size_t vectors = x.width / (weights.size() / units);
  std::vector<double> factors = FactorOutScales(weights, units, vectors);
  return x.program->Add({Kind::kMatMul,
                         type,
                         vectors * units,
                         {x.op},
                         units,
                         Rounded(std::move(weights), type)}) *
         std::move(factors);
}

void SparseWeights::Add(std::size_t input, double value) {
  if (value == 0) return;
  inputs.push_back(static_cast<std::int32_t>(input));
  values.push_back(value);
}

std::vector<double> SparseWeights::Dense(std::size_t width) const {
  std::vector<double> dense(width * ends.size());
  for (std::size_t unit = 0, at = 0; unit < ends.size(); ++unit) {
    for (; std::cmp_less(at, ends[unit]); ++at) {
      dense[inputs[at] * ends.size() + unit] += values[at];
    }
  }
  return dense;
}

Value MatMul(Value x, SparseWeights weights, Type type) {
  const std::size_t units = weights.ends.size();
  if (weights.values.empty()) return Cast(Gather(x, std::vector<std::int32_t>(units, -1)), type);
  if (2 * weights.values.size() > x.width * units) {
    return MatMul(x, weights.Dense(x.width), units, type);
  }
  return x.program->Add({Kind::kSparseMatMul,
                         type,
                         units,
                         {x.op},
                         0,
                         Rounded(std::move(weights.values), type),
                         std::move(weights.inputs),
                         std::move(weights.ends)});
}

Value Loop(Value start, std::size_t max_iterations,
           const std::function<std::pair<Value, Value>(Value)>& body) {
  const Value now =
      start.program->Add({Kind::kLoop, start.type, start.width, {start.op}, max_iterations});
  const auto [next, again] = body(now);
  return start.program->Add({Kind::kEndLoop, now.type, now.width, {now.op, next.op, again.op}});
}

}  // namespace lamella::ops
