// Each value of the program becomes an ONNX tensor of shape N x width, for a batch of N rows.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "formats/onnx/onnx_messages.h"
#include "formats/storage.h"
#include "formats/writers.h"

namespace lamella::onnx {
namespace {

using ops::Kind;
using ops::Op;
using Form = ops::Input::Form;

// The ONNX operator of each elementwise operation, from Kind::kAbs on.
constexpr std::array kOperators = {"Abs",     "Exp",  "Log", "Sqrt", "Floor", "Tanh",
                                   "Sigmoid", "Relu", "Add", "Sub",  "Mul",   "Div",
                                   "Min",     "Max",  "Pow", "Less", "Equal", "Where"};

Element ElementOf(ops::Type type) {
  return type == ops::Type::kFloat ? Element::kFloat : Element::kDouble;
}

std::int64_t Signed(std::size_t size) { return static_cast<std::int64_t>(size); }

class Writer {
 public:
  explicit Writer(const ops::Program& program) : program_(program), graphs_(1) {
    const auto clashes = [&](const ops::Input& input) { return input.name.starts_with(prefix_); };
    while (std::ranges::any_of(program.inputs, clashes)) prefix_ += '_';
  }

  std::string Finish() {
    for (const ops::Input& input : program_.inputs) Declare(input);
    for (const Op& op : program_.ops) names_.push_back(Write(op));
    for (const ops::Output& output : program_.outputs) Declare(output);
    return ModelProto(graphs_[0], lookups_, metadata_);
  }

 private:
  std::string NewName() { return prefix_ + std::to_string(count_++); }

  std::string Add(std::string_view op, const std::vector<std::string>& inputs,
                  const std::vector<Attribute>& attributes = {}, std::string name = "") {
    if (name.empty()) name = NewName();
    graphs_.back().nodes.push_back(Node(op, inputs, name, attributes));
    return name;
  }

  std::string Cast(const std::string& x, Element to) {
    return Add("Cast", {x}, {{"to", static_cast<std::int64_t>(to)}});
  }

  std::string Initializer(Element element, const Integers& shape, std::span<const double> numbers) {
    std::string name = NewName();
    graphs_[0].initializers.push_back(Tensor(name, element, shape, numbers));
    return name;
  }

  // A large constant is stored in the narrowest exact type, and a runtime casts it when loading.
  std::string Constant(Element element, const Integers& shape, const std::vector<double>& numbers) {
    constexpr std::array kElements = {Element::kInt8, Element::kInt16, Element::kInt32,
                                      Element::kFloat, Element::kDouble};
    const Element stored =
        numbers.size() < 64 ? element : kElements.at(static_cast<std::size_t>(StorageFor(numbers)));
    const std::string name = Initializer(stored, shape, numbers);
    return stored == element ? name : Cast(name, element);
  }

  template <class T = std::int64_t>
  std::string List(const std::vector<T>& integers) {
    return Constant(Element::kInt64, {std::ssize(integers)}, {integers.begin(), integers.end()});
  }

  std::string Rows(const std::string& x, std::size_t width) {
    return Add("Reshape", {x, List({-1, Signed(width)})});
  }

  std::string Slice(const std::string& x, std::int64_t first, std::int64_t end) {
    return Add("Slice", {x, List({first}), List({end}), List({1})});
  }

  // An index of -1 selects a column of zeros, which is appended if needed.
  std::string Gather(std::string x, const std::vector<std::int32_t>& indices) {
    const auto skips = [](std::int32_t one, std::int32_t next) { return next != one + 1; };
    if (indices[0] >= 0 && std::ranges::adjacent_find(indices, skips) == indices.end()) {
      return Slice(x, indices[0], indices.back() + 1);
    }
    if (std::ranges::min(indices) < 0) x = Add("Pad", {x, List({0, 0, 0, 1})});
    return Add("Gather", {x, List(indices)}, {{"axis", 1}});
  }

  void Declare(const ops::Input& input) {
    constexpr std::array kMeanings = {
        "A number, or NaN for a missing value.",
        "Seconds since 1970, or for a time of day since midnight; NaN for a missing value.",
        "A category, or the empty string for a missing value.",
        "Token ids from Lamella, with -1 after the last.",
        "The values of a row.",
        "Zeros at first, and then the last next_state."};
    const Element element = input.form == Form::kWord     ? Element::kString
                            : input.form == Form::kTokens ? Element::kInt64
                                                          : ElementOf(input.type);
    const std::string tokens = fmt::format("tokens_{}", graphs_[0].inputs.size());
    const Dimension width = input.form == Form::kTokens ? Dimension(tokens) : Signed(input.width);
    graphs_[0].inputs.push_back(ValueInfo(input.name, element, {"N", width},
                                          kMeanings.at(static_cast<std::size_t>(input.form))));
  }

  void Declare(const ops::Output& output) {
    const Op& op = program_.ops[output.op];
    std::vector<Dimension> shape = {"N", Signed(op.width)};
    std::string value = names_[output.op];
    if (op.width == 1 && !output.is_state) {
      shape.pop_back();
      value = Add("Reshape", {value, List({-1})});
    }
    if (!output.classes.empty()) {
      const std::string classes = NewName();
      graphs_[0].initializers.push_back(Tensor(classes, output.classes));
      value = Add("Gather", {classes, Cast(value, Element::kInt64)});
      metadata_.emplace_back("classes of " + output.name, nlohmann::json(output.classes).dump());
    }
    Add("Identity", {value}, {}, output.name);
    graphs_[0].outputs.push_back(ValueInfo(
        output.name, output.classes.empty() ? ElementOf(op.type) : Element::kString, shape));
  }

  std::string Read(const ops::Input& input) {
    if (input.form == Form::kWord) {
      lookups_ = true;
      std::vector<float> indices(input.words.size());
      std::iota(indices.begin(), indices.end(), 0);
      return Add("LabelEncoder", {input.name},
                 {{"keys_strings", input.words},
                  {"values_floats", indices},
                  {"default_float", static_cast<float>(indices.size())}});
    }
    if (input.form != Form::kTokens) return input.name;
    // Padding ids of -1 are counted in an extra column, which is then dropped.
    const std::string shape =
        Add("Concat", {Add("Shape", {input.name}, {{"end", 1}}), List({Signed(input.width) + 1})},
            {{"axis", 0}});
    const std::string ones =
        Add("Expand", {Constant(Element::kFloat, {}, {1}), Add("Shape", {input.name})});
    return Slice(Add("ScatterElements", {Add("ConstantOfShape", {shape}), input.name, ones},
                     {{"axis", 1}, {"reduction", std::string("add")}}),
                 0, Signed(input.width));
  }

  std::string Elementwise(const Op& op, std::vector<std::string> operands) {
    if (op.kind == Kind::kCast) return Cast(operands[0], ElementOf(op.type));
    if (op.kind == Kind::kSelect) operands[0] = Cast(operands[0], Element::kBool);
    const std::string result =
        Add(kOperators.at(static_cast<std::size_t>(op.kind) - static_cast<std::size_t>(Kind::kAbs)),
            operands);
    return op.kind == Kind::kLess || op.kind == Kind::kEqual ? Cast(result, ElementOf(op.type))
                                                             : result;
  }

  std::string Reduce(const Op& op, const std::string& x) {
    const std::string groups = Rows(x, op.size);
    return Rows(op.kind == Kind::kSum ? Add("ReduceSum", {groups, List({1})})
                : op.kind == Kind::kReduceMax
                    ? Add("ReduceMax", {groups}, {{"axes", Integers{1}}})
                    : Cast(Add("ArgMax", {groups}, {{"axis", 1}}), ElementOf(op.type)),
                op.width);
  }

  std::string MatMul(const Op& op, std::string x, const std::vector<double>& weights,
                     std::size_t units) {
    const std::size_t inputs = weights.size() / units;
    if (program_.ops[op.operands[0]].type != op.type) x = Cast(x, ElementOf(op.type));
    const std::string product =
        Add("MatMul", {op.width > units ? Rows(x, inputs) : x,
                       Constant(ElementOf(op.type), {Signed(inputs), Signed(units)}, weights)});
    return op.width > units ? Rows(product, op.width) : product;
  }

  // ONNX has no sparse product, so a very sparse one is computed as differences of a cumulative
  // sum.
  std::string SparseMatMul(const Op& op, const std::string& x) {
    const std::size_t inputs = program_.ops[op.operands[0]].width;
    if (inputs * op.width <= 32 * op.numbers.size()) {
      return MatMul(op, x, ops::SparseWeights{op.ends, op.indices, op.numbers}.Dense(inputs),
                    op.width);
    }
    const std::string terms =
        Add("Mul", {Cast(Gather(x, op.indices), Element::kDouble),
                    Constant(Element::kDouble, {std::ssize(op.numbers)}, op.numbers)});
    std::vector<std::int32_t> lasts = {-1};
    for (const std::int32_t end : op.ends) lasts.push_back(end - 1);
    const std::string sums =
        Gather(Add("CumSum", {terms, Constant(Element::kInt64, {}, {1})}), lasts);
    return Cast(
        Add("Sub", {Slice(sums, 1, Signed(op.width) + 1), Slice(sums, 0, Signed(op.width))}),
        ElementOf(op.type));
  }

  std::string BeginLoop(const Op& op) {
    std::string now = NewName();
    graphs_.emplace_back().inputs = {ValueInfo(NewName(), Element::kInt64, {}),
                                     ValueInfo(NewName(), Element::kBool, {}),
                                     ValueInfo(now, ElementOf(op.type), {"N", Signed(op.width)})};
    return now;
  }

  // The loop continues while any row of the batch needs it to.
  std::string EndLoop(const Op& op, const std::vector<std::string>& operands) {
    const Op& loop = program_.ops[op.operands[0]];
    const std::string again =
        Cast(Add("ReduceMax", {operands[2]}, {{"keepdims", 0}}), Element::kBool);
    Graph body = std::move(graphs_.back());
    graphs_.pop_back();
    body.outputs = {ValueInfo(again, Element::kBool, {}),
                    ValueInfo(operands[1], ElementOf(op.type), {"N", Signed(op.width)})};
    return Add("Loop",
               {Constant(Element::kInt64, {}, {static_cast<double>(loop.size)}),
                Constant(Element::kBool, {}, {1}), names_[loop.operands[0]]},
               {{"body", std::move(body)}});
  }

  std::string Write(const Op& op) {
    std::vector<std::string> operands = Gathered(names_, op.operands);
    switch (op.kind) {
      case Kind::kInput:
        return Read(program_.inputs[op.size]);
      case Kind::kConstant:
        return Constant(ElementOf(op.type), {Signed(op.width)}, op.numbers);
      case Kind::kSum:
      case Kind::kReduceMax:
      case Kind::kArgMax:
        return Reduce(op, operands[0]);
      case Kind::kConcat:
        return Add("Concat", operands, {{"axis", 1}});
      case Kind::kGather:
        return Gather(operands[0], op.indices);
      case Kind::kTake:
        return Rows(Add("Gather", {Constant(Element::kFloat,
                                            {Signed(op.numbers.size() / op.size), Signed(op.size)},
                                            op.numbers),
                                   Cast(operands[0], Element::kInt64)}),
                    op.width);
      case Kind::kMatMul:
        return MatMul(op, operands[0], op.numbers, op.size);
      case Kind::kSparseMatMul:
        return SparseMatMul(op, operands[0]);
      case Kind::kLoop:
        return BeginLoop(op);
      case Kind::kEndLoop:
        return EndLoop(op, operands);
      default:
        return Elementwise(op, operands);
    }
  }

  const ops::Program& program_;
  std::vector<Graph> graphs_;       // the main graph, then the bodies of open loops
  std::vector<std::string> names_;  // the tensor name of each operation so far
  std::string prefix_ = "_";        // starts each generated name, and no input's name
  std::size_t count_ = 0;
  bool lookups_ = false;
  std::vector<std::pair<std::string, std::string>> metadata_;
};

}  // namespace

std::string Write(const ops::Program& program) {
  std::string bytes = Writer(program).Finish();
  if (bytes.size() > INT32_MAX) {
    Fail("the model would take over 2 GB, which is all that an ONNX file can hold");
  }
  return bytes;
}

}  // namespace lamella::onnx
