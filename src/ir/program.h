#pragma once

// A Program is the intermediate representation for exports: a list of vector operations that
// computes a model's prediction for one row. Encoders and predictors build it by ordinary
// arithmetic on Values, and the ONNX and C writers read nothing else.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace lamella::ops {

// The element type of a value. Indices and booleans are stored in these types too.
enum class Type { kFloat, kDouble };

// The operations. Names in backquotes are fields of Op.
enum class Kind {
  kInput,     // reads Program::inputs[size]
  kConstant,  // `numbers`; only elementwise operations may take a constant as an operand
  // Elementwise operations. An operand of width 1 is broadcast, and a boolean is 0 or 1.
  kCast,
  kAbs,
  kExp,
  kLog,
  kSqrt,
  kFloor,
  kTanh,
  kSigmoid,
  kRelu,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,  // the operands of kMin and kMax must not be NaN
  kMax,
  kPow,
  kLess,
  kEqual,
  kSelect,
  // Reductions over each group of `size` consecutive elements.
  kSum,
  kReduceMax,
  kArgMax,  // a tie goes to the first
  // Data movement, products and control flow.
  kConcat,
  kGather,        // picks the elements at `indices`; an index of -1 gives 0
  kTake,          // each element picks a row of the table `numbers`, which has `size` columns
  kMatMul,        // multiplies each vector in the operand by `numbers`, of inputs x `size` units
  kSparseMatMul,  // the same with `numbers`, `indices` and `ends` as in SparseWeights
  kLoop,          // begins a loop of at most `size` iterations; its value is the loop variable
  kEndLoop,       // its operands are the kLoop, the variable's next value, and whether to continue
};

constexpr bool IsElementwise(Kind kind) { return kind >= Kind::kCast && kind <= Kind::kSelect; }

// One operation, whose result is a vector of `width` elements.
struct Op {
  Kind kind;
  Type type;
  std::size_t width;
  std::vector<std::size_t> operands;  // indices of earlier operations in Program::ops
  std::size_t size = 0;
  std::vector<double> numbers;
  std::vector<std::int32_t> indices;
  std::vector<std::int32_t> ends;
};

// An input of the exported model. Its form says what the caller passes, and how that becomes a
// value.
struct Input {
  enum class Form {
    kNumber,   // a double, with NaN for a missing value
    kSeconds,  // a time in seconds since 1970 or since midnight, or NaN
    kWord,     // a string; the value is its index in `words`, or words.size() if it is not there
    kTokens,   // any number of ids below `width`; the value is the count of each id
    kMatrix,   // `width` floats
    kState,    // the state that the previous step output, or zeros at the first step
  };

  std::string name;
  Form form;
  std::size_t width = 1;
  std::vector<std::string> words;  // the known categories, sorted
  Type type = Type::kFloat;        // of the input's value
};

// An output of the exported model, which is the result of operation number `op`.
struct Output {
  std::string name;
  std::size_t op;
  std::vector<std::string> classes;  // not empty if the result is an index into these class names
  // Whether the caller passes this output back as the kState input of the next step.
  bool is_state = false;
};

class Program;

// A handle to the result of an operation. The functions below append an operation to the value's
// program and return its result. A value of width 0 is an empty vector, and has no operation.
struct Value {
  Program* program = nullptr;
  std::size_t op = 0;
  std::size_t width = 0;
  Type type = Type::kFloat;

  [[nodiscard]] Value Slice(std::size_t first, std::size_t count) const;
  Value operator[](std::size_t index) const { return Slice(index, 1); }
};

class Program {
 public:
  // Both append an operation and return its result.
  Value Add(Op op);
  Value Add(Input input, Type type);

  // Drops the operations that no output needs.
  void Prune();

  std::vector<Input> inputs;
  std::vector<Op> ops;
  std::vector<Output> outputs;
};

// One encoded row, with the same parts as Inputs in features/examples.h.
struct Row {
  Value numbers;  // the scaled numeric columns, with NaN for a missing value
  Value codes;    // the category codes, with -1 for a missing or unknown category
  Value sparse;
  Value all;       // the whole feature vector, with one-hot categories and missing-value flags
  Value exposure;  // empty if the model has none
};

// An operand of an elementwise operation. The result has the widest type among the operands that
// are Values, and constants are converted to that type.
using Operand = std::variant<Value, double, std::vector<double>>;

// Appends an elementwise operation. At least one operand must be a Value.
Value Apply(Kind kind, std::initializer_list<Operand> operands);
Value Cast(Value x, Type type);

inline Value Abs(Value x) { return Apply(Kind::kAbs, {x}); }
inline Value Exp(Value x) { return Apply(Kind::kExp, {x}); }
inline Value Log(Value x) { return Apply(Kind::kLog, {x}); }
inline Value Sqrt(Value x) { return Apply(Kind::kSqrt, {x}); }
inline Value Floor(Value x) { return Apply(Kind::kFloor, {x}); }
inline Value Tanh(Value x) { return Apply(Kind::kTanh, {x}); }
inline Value Sigmoid(Value x) { return Apply(Kind::kSigmoid, {x}); }
inline Value operator+(const Operand& a, const Operand& b) { return Apply(Kind::kAdd, {a, b}); }
inline Value operator-(const Operand& a, const Operand& b) { return Apply(Kind::kSub, {a, b}); }
inline Value operator*(const Operand& a, const Operand& b) { return Apply(Kind::kMul, {a, b}); }
inline Value operator/(const Operand& a, const Operand& b) { return Apply(Kind::kDiv, {a, b}); }
inline Value Min(const Operand& a, const Operand& b) { return Apply(Kind::kMin, {a, b}); }
inline Value Max(const Operand& a, const Operand& b) { return Apply(Kind::kMax, {a, b}); }
inline Value Less(const Operand& a, const Operand& b) { return Apply(Kind::kLess, {a, b}); }
inline Value Equal(const Operand& a, const Operand& b) { return Apply(Kind::kEqual, {a, b}); }
inline Value Select(Value condition, const Operand& yes, const Operand& no) {
  return Apply(Kind::kSelect, {condition, yes, no});
}
inline Value Clamp(Value x, double low, double high) { return Min(Max(x, low), high); }
Value IsFinite(Value x);

// These three reduce each group of `group_size` consecutive elements, or by default all elements.
Value Sum(Value x, std::size_t group_size = 0);
Value ReduceMax(Value x, std::size_t group_size = 0);
Value ArgMax(Value x, std::size_t group_size = 0);
Value OneHot(Value index, std::size_t width);

Value Concat(const std::vector<Value>& parts);
Value Gather(Value x, std::vector<std::int32_t> indices);
// Picks every `stride`-th element from `first` on, and the reverse: (a, b) and (c, d) interleave to
// (a, c, b, d).
Value Strided(Value x, std::size_t first, std::size_t stride);
Value Interleave(const std::vector<Value>& parts);
// Repeats each element, so that (a, b) becomes (a, a, b, b).
Value Repeat(Value x, std::size_t times);

// Take looks up rows of a table with `width` columns, and MatMul multiplies by `weights`, which are
// inputs x units. Where it loses nothing, both store the matrix as 8-bit integers with a scale for
// each column, so that a quantized net exports with one byte for each weight.
Value Take(std::vector<double> table, std::size_t width, Value rows);
Value MatMul(Value x, std::vector<double> weights, std::size_t units, Type type);

// A weight matrix in compressed sparse column form. To build one, call Add for each weight of a
// unit and then EndUnit. Zero weights are left out.
struct SparseWeights {
  std::vector<std::int32_t> ends;
  std::vector<std::int32_t> inputs;
  std::vector<double> values;

  void Add(std::size_t input, double value);
  void EndUnit() { ends.push_back(static_cast<std::int32_t>(values.size())); }
  [[nodiscard]] std::vector<double> Dense(std::size_t width) const;  // inputs x units
};
Value MatMul(Value x, SparseWeights weights, Type type);

// Repeats `body`, which returns the loop variable's next value and whether to continue. The body
// must leave a converged value unchanged, since other rows of a batch may need more iterations.
Value Loop(Value start, std::size_t max_iterations,
           const std::function<std::pair<Value, Value>(Value)>& body);

}  // namespace lamella::ops
