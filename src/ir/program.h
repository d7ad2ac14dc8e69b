#pragma once

// A model as a list of operations on the vectors of one row. Encoders and predictors write it, with
// the arithmetic below, and the exports read nothing else.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace lamella::ops {

enum class Type { kFloat, kDouble };

enum class Kind {
  kInput,     // number `size` of the program's
  kConstant,  // the `numbers`, or one for all. Only what goes element by element may take it
  // Element by element. An operand of width 1 stands for all, and a truth is 0 or 1.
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
  kMin,  // these two must meet no NaN
  kMax,
  kPow,
  kLess,
  kEqual,
  kSelect,
  // Of each `size` consecutive elements.
  kSum,
  kLargest,
  kPlaceOfLargest,  // the first
  // The rest.
  kJoin,
  kGather,   // the elements at the `indices`; -1 gives 0
  kTake,     // for each element, that row of the `numbers`, which has `size` of them
  kProduct,  // each stretch of the operand times the `numbers`, which are inputs x `size` units
  kSparseProduct,  // each unit has its `numbers` and `indices` up to its place in `ends`
  kLoop,           // begins what repeats at most `size` times, and is the value that goes round
  kAgain,          // ends it. Its operands are that, its next value, and whether to go on
};

constexpr bool IsElementwise(Kind kind) { return kind >= Kind::kCast && kind <= Kind::kSelect; }

struct Op {
  Kind kind;
  Type type;
  std::size_t width;
  std::vector<std::size_t> operands;  // earlier operations
  std::size_t size = 0;
  std::vector<double> numbers;
  std::vector<std::int32_t> indices;
  std::vector<std::int32_t> ends;
};

struct Input {
  enum class Form {
    kNumber,   // a double, with NaN for a gap
    kSeconds,  // the same, since 1970 or since midnight
    kWord,     // a string. Its value is its place among the `words`, or else their count
    kTokens,   // any number of ids below `width`. Its value is the count of each
    kMatrix,   // `width` floats
    kState,    // what the last step gave, or zeros
  };

  std::string name;
  Form form;
  std::size_t width = 1;
  std::vector<std::string> words;  // ascending
  Type type = Type::kFloat;        // of its value
};

struct Output {
  std::string name;
  std::size_t op;
  std::vector<std::string> classes;  // if it is the place of one of these
  bool is_state = false;
};

class Program;

// The result of an operation. One of no width needs none.
struct Value {
  Program* program = nullptr;
  std::size_t op = 0;
  std::size_t width = 0;
  Type type = Type::kFloat;

  [[nodiscard]] Value Slice(std::size_t first, std::size_t count) const;
  Value operator[](std::size_t place) const { return Slice(place, 1); }
};

class Program {
 public:
  Value Add(Op op);
  Value Add(Input input, Type type);

  // Drops the operations that no output needs.
  void Prune();

  std::vector<Input> inputs;
  std::vector<Op> ops;
  std::vector<Output> outputs;
};

// An encoded row, as in Inputs.
struct Row {
  Value numbers;  // with NaN for a gap
  Value codes;    // with -1 for no level
  Value sparse;
  Value all;  // spelled out
};

// A constant takes the type of the values beside it. Of those, the wider type wins.
using Operand = std::variant<Value, double, std::vector<double>>;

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
inline Value Select(Value truth, const Operand& yes, const Operand& no) {
  return Apply(Kind::kSelect, {truth, yes, no});
}
inline Value Clamp(Value x, double low, double high) { return Min(Max(x, low), high); }
Value IsFinite(Value x);

// Of all the elements, or of each so many.
Value Sum(Value x, std::size_t each = 0);
Value Largest(Value x, std::size_t each = 0);
Value PlaceOfLargest(Value x, std::size_t each = 0);
Value OneHot(Value place, std::size_t width);

Value Join(const std::vector<Value>& parts);
Value Gather(Value x, std::vector<std::int32_t> indices);
Value Repeat(Value x, std::size_t times);  // each element in its place

// These two keep whole numbers and a factor for each column, where that loses nothing. A rounded
// net then takes a byte for a weight.
Value Take(std::vector<double> table, std::size_t width, Value rows);
Value Product(Value x, std::vector<double> weights, std::size_t units, Type type);

struct SparseWeights {
  std::vector<std::int32_t> ends;
  std::vector<std::int32_t> inputs;
  std::vector<double> values;

  void Add(std::size_t input, double value);
  void EndUnit() { ends.push_back(static_cast<std::int32_t>(values.size())); }
  [[nodiscard]] std::vector<double> Dense(std::size_t width) const;  // inputs x units
};
Value Product(Value x, SparseWeights weights, Type type);

// `round` gives the next value, and whether to go on. It must leave a value that is done as it is,
// since other rows may need more rounds.
Value Loop(Value start, std::size_t most,
           const std::function<std::pair<Value, Value>(Value)>& round);

}  // namespace lamella::ops
