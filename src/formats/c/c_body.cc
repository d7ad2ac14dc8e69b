// The generated code keeps all values in two stack arrays, `f` for floats and `d` for doubles. A
// value's storage is reused after its last use.

#include "formats/c/c_body.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace lamella::c99 {
namespace {

using ops::Kind;
using ops::Op;
using ops::Type;

// The C expression of each elementwise operation, from Kind::kCast on. {0} is the suffix of libm's
// functions, {1} is the type, and the operands follow.
constexpr std::array<std::string_view, 19> kFormulas = {"({1}){2}",
                                                        "fabs{0}({2})",
                                                        "exp{0}({2})",
                                                        "log{0}({2})",
                                                        "sqrt{0}({2})",
                                                        "floor{0}({2})",
                                                        "tanh{0}({2})",
                                                        "1 / (1 + exp{0}(-{2}))",
                                                        "{2} <= 0 ? 0 : {2}",
                                                        "{2} + {3}",
                                                        "{2} - {3}",
                                                        "{2} * {3}",
                                                        "{2} / {3}",
                                                        "{2} < {3} ? {2} : {3}",
                                                        "{2} > {3} ? {2} : {3}",
                                                        "pow{0}({2}, {3})",
                                                        "{2} < {3}",
                                                        "{2} == {3}",
                                                        "{2} != 0 ? {3} : {4}"};

const char* TypeName(Type type) { return type == Type::kFloat ? "float" : "double"; }

// Returns the C expression for the index of element i in a run of `width` elements from `first`.
std::string IndexInRun(std::size_t first, std::size_t width) {
  return width > 1 ? fmt::format("{} + i", first) : std::to_string(first);
}

// Allocates ranges of an array, first fit.
class Arena {
 public:
  std::size_t Take(std::size_t count) {
    const auto found = std::ranges::find_if(
        free_, [&](const auto& range) { return range.second - range.first >= count; });
    const auto [first, end] = *found;
    free_.erase(found);
    if (first + count < end) free_[first + count] = end;
    size_ = std::max(size_, first + count);
    return first;
  }

  void Free(std::size_t first, std::size_t count) {
    std::size_t end = first + count;
    if (const auto next = free_.extract(end)) end = next.mapped();
    const auto after = free_.lower_bound(first);
    const bool joins = after != free_.begin() && std::prev(after)->second == first;
    free_[joins ? std::prev(after)->first : first] = end;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  // Maps each free range's begin to its end.
  std::map<std::size_t, std::size_t> free_ = {{0, SIZE_MAX}};
  std::size_t size_ = 0;
};

// Constants and the caller's matrices are read in place.
bool NeedsNoStorage(const ops::Program& program, std::size_t at) {
  const Op& op = program.ops[at];
  return op.kind == Kind::kConstant ||
         (op.kind == Kind::kInput && program.inputs[op.size].form == ops::Input::Form::kMatrix);
}

// Returns, for each operation, the values that it is the last to use. A value from outside a loop
// that the loop reads lives until the loop ends.
std::vector<std::vector<std::size_t>> LastUsesIn(const ops::Program& program) {
  std::vector<std::size_t> last(program.ops.size());
  for (std::size_t at = 0; at < last.size(); ++at) {
    const Op& op = program.ops[at];
    for (const std::size_t operand : op.operands) last[operand] = at;
    for (std::size_t own = 0; op.kind == Kind::kEndLoop && own < op.operands[0]; ++own) {
      if (last[own] > op.operands[0]) last[own] = at;
    }
  }
  for (const ops::Output& output : program.outputs) last[output.op] = SIZE_MAX;
  std::vector<std::vector<std::size_t>> last_uses(last.size());
  for (std::size_t at = 0; at < last.size(); ++at) {
    if (last[at] != SIZE_MAX && !NeedsNoStorage(program, at)) last_uses[last[at]].push_back(at);
  }
  return last_uses;
}

class BodyWriter {
 public:
  BodyWriter(const ops::Program& program, std::span<const std::string> inputs, Arrays& arrays,
             const ThreadPool& pool)
      : program_(program),
        inputs_(inputs),
        arrays_(arrays),
        last_uses_(LastUsesIn(program)),
        offsets_(program.ops.size()),
        constants_(program.ops.size()) {
    for (std::size_t at = 0; at < offsets_.size(); ++at) {
      pool.StopIfCancelled();
      if (program.ops[at].kind == Kind::kConstant) Define(at);
      if (NeedsNoStorage(program, at)) continue;
      const std::vector<std::size_t> dead = Allocate(at);
      Write(at);
      for (const std::size_t own : dead) ArenaOf(own).Free(offsets_[own], program.ops[own].width);
    }
  }

  Body Finish(std::span<const std::string> outputs) {
    for (std::size_t i = 0; const ops::Output& output : program_.outputs) {
      const std::size_t width = program_.ops[output.op].width;
      const bool many = width > 1 || output.is_state;
      Each(width, fmt::format("{}{} = {}{};", outputs[i++], many ? width > 1 ? "[i]" : "[0]" : "",
                              output.classes.empty() ? "" : "(int)", At(output.op)));
    }
    std::string declarations;
    if (arenas_[0].size() > 0) declarations += fmt::format("  float f[{}];\n", arenas_[0].size());
    if (arenas_[1].size() > 0) declarations += fmt::format("  double d[{}];\n", arenas_[1].size());
    body_.text.insert(0, declarations);
    body_.stack_bytes = 4 * arenas_[0].size() + 8 * arenas_[1].size();
    return std::move(body_);
  }

 private:
  Arena& ArenaOf(std::size_t at) {
    return arenas_.at(static_cast<std::size_t>(program_.ops[at].type));
  }

  void Define(std::size_t at) {
    const Op& op = program_.ops[at];
    const std::string literal =
        Literal(op.numbers[0], op.type == Type::kFloat ? Storage::kFloat : Storage::kDouble);
    constants_[at] = op.width > 1
                         ? fmt::format("({}){}[i]", TypeName(op.type), arrays_.Add(op.numbers))
                     : literal[0] == '-' ? "(" + literal + ")"
                                         : literal;
  }

  // Allocates an operation's result, possibly over an operand. Returns the values to free once the
  // operation is written.
  std::vector<std::size_t> Allocate(std::size_t at) {
    const Op& op = program_.ops[at];
    std::vector<std::size_t> dead = std::move(last_uses_[at]);
    const auto reused = std::ranges::find_if(dead, [&](std::size_t own) {
      if (op.kind == Kind::kEndLoop) return own == op.operands[0];
      return IsElementwise(op.kind) && program_.ops[own].type == op.type &&
             program_.ops[own].width == op.width;
    });
    offsets_[at] = reused != dead.end() ? offsets_[*reused] : ArenaOf(at).Take(op.width);
    if (reused != dead.end()) dead.erase(reused);
    return dead;
  }

  [[nodiscard]] std::string At(std::size_t at, std::string_view index = "i") const {
    const Op& op = program_.ops[at];
    if (op.kind == Kind::kConstant) return constants_[at];
    if (NeedsNoStorage(program_, at)) {
      return fmt::format("{}[{}]", inputs_[op.size], op.width > 1 ? index : "0");
    }
    const char array = op.type == Type::kFloat ? 'f' : 'd';
    if (op.width == 1) return fmt::format("{}[{}]", array, offsets_[at]);
    return offsets_[at] == 0 ? fmt::format("{}[{}]", array, index)
                             : fmt::format("{}[{} + {}]", array, offsets_[at], index);
  }

  void Line(std::string_view text) { body_.text += fmt::format("{:{}}{}\n", "", 2 * depth_, text); }
  void Each(std::size_t count, std::string_view statement) {
    const bool indexed = count > 1 || statement.find("i]") != std::string_view::npos ||
                         statement.find("i %") != std::string_view::npos;
    Line(indexed ? fmt::format("for (int32_t i = 0; i < {}; ++i) {}", count, statement)
                 : std::string(statement));
  }
  // Sets each element i of an operation's result to a C expression.
  void Assign(std::size_t at, std::string_view expression) {
    Each(program_.ops[at].width, fmt::format("{} = {};", At(at), expression));
  }
  void Begin(std::string_view loop) {
    Line(fmt::format("{} {{", loop));
    ++depth_;
  }
  void BeginEach(char index, std::size_t count) {
    Begin(fmt::format("for (int32_t {0} = 0; {0} < {1}; ++{0})", index, count));
  }
  void End() {
    --depth_;
    Line("}");
  }

  void Read(std::size_t at) {
    using Form = ops::Input::Form;
    const ops::Input& input = program_.inputs[program_.ops[at].size];
    const std::string& field = inputs_[program_.ops[at].size];
    if (input.form == Form::kWord) {
      body_.finds_words = true;
      return Line(fmt::format("{} = (float)find_word({}, {}, {});", At(at),
                              arrays_.Add(input.words), input.words.size(), field));
    }
    if (input.form == Form::kState) return Assign(at, field + "[i]");
    if (input.form != Form::kTokens) return Assign(at, field);
    Assign(at, "0");
    Begin(fmt::format("for (size_t j = 0; j < {}.count; ++j)", field));
    Line(fmt::format("const int32_t i = {}.ids[j];", field));
    Line(fmt::format("if (i >= 0 && i < {}) {} += 1;", input.width, At(at)));
    End();
  }

  void Elementwise(std::size_t at, const Op& op) {
    std::array<std::string, 3> operands;
    std::ranges::transform(op.operands, operands.begin(), [&](std::size_t own) { return At(own); });
    // C compilers would warn of x == x.
    const bool same = op.kind == Kind::kEqual && op.operands[0] == op.operands[1];
    const std::string_view formula = same ? "!isnan({2})"
                                          : kFormulas.at(static_cast<std::size_t>(op.kind) -
                                                         static_cast<std::size_t>(Kind::kCast));
    Assign(at, fmt::format(fmt::runtime(formula), op.type == Type::kFloat ? "f" : "",
                           TypeName(op.type), operands[0], operands[1], operands[2]));
  }

  void Reduce(std::size_t at, const Op& op) {
    const auto element = [&](std::string_view j) {
      return At(op.operands[0], fmt::format("i * {} + {}", op.size, j));
    };
    BeginEach('i', op.width);
    if (op.kind == Kind::kSum) {
      Line(fmt::format("{} sum = 0;", TypeName(op.type)));
      Line(fmt::format("for (int32_t j = 0; j < {}; ++j) sum += {};", op.size, element("j")));
      Line(At(at) + " = sum;");
    } else {
      Line("int32_t best = 0;");
      Line(fmt::format("for (int32_t j = 1; j < {}; ++j) best = {} > {} ? j : best;", op.size,
                       element("j"), element("best")));
      Line(fmt::format("{} = {};", At(at), op.kind == Kind::kReduceMax ? element("best") : "best"));
    }
    End();
  }

  void Gather(std::size_t at, const Op& op) {
    const std::int32_t first = op.indices[0];
    const auto follows = [&](const std::int32_t& index) {
      return index == first + (&index - op.indices.data());
    };
    const std::size_t from = op.operands[0];
    if (std::ranges::max(op.indices) < 0) return Assign(at, "0");
    if (first >= 0 && std::ranges::all_of(op.indices, follows)) {
      return Assign(at, At(from, IndexInRun(first, op.width)));
    }
    const bool has_zeros = std::ranges::min(op.indices) < 0;
    if (!has_zeros && program_.ops[from].width == 1) return Assign(at, At(from));
    const std::string index = arrays_.Add(op.indices) + "[i]";
    Assign(at, (has_zeros ? index + " < 0 ? 0 : " : "") + At(from, index));
  }

  // The generated loop skips zero inputs, which most one-hot and text features are.
  void MatMul(std::size_t at, const Op& op) {
    const std::size_t inputs = op.numbers.size() / op.size;
    Assign(at, "0");
    BeginEach('j', program_.ops[op.operands[0]].width);
    Line(fmt::format("const {} x = {};", TypeName(op.type), At(op.operands[0], "j")));
    Line("if (x == 0) continue;");
    const bool batched = op.width > op.size;
    Each(op.size,
         fmt::format("{} += x * {}[{} * {} + i];",
                     At(at, batched ? fmt::format("j / {} * {} + i", inputs, op.size) : "i"),
                     arrays_.Add(op.numbers), batched ? fmt::format("j % {}", inputs) : "j",
                     op.size));
    End();
  }

  void SparseMatMul(std::size_t at, const Op& op) {
    const std::string ends = arrays_.Add(op.ends);
    const std::string input =
        program_.ops[op.operands[0]].width > 1 ? arrays_.Add(op.indices) + "[j]" : "";
    Begin(fmt::format("for (int32_t i = 0, j = 0; i < {}; ++i)", op.width));
    Line(fmt::format("{} sum = 0;", TypeName(op.type)));
    Line(fmt::format("for (; j < {}[i]; ++j) sum += ({}){}[j] * {};", ends, TypeName(op.type),
                     arrays_.Add(op.numbers), At(op.operands[0], input)));
    Line(At(at) + " = sum;");
    End();
  }

  void Write(std::size_t at) {
    const Op& op = program_.ops[at];
    const auto copy = [&](std::size_t from, std::size_t first) {
      const std::size_t width = program_.ops[from].width;
      Each(width, fmt::format("{} = {};", At(at, IndexInRun(first, width)), At(from)));
      return first + width;
    };
    switch (op.kind) {
      case Kind::kInput:
        return Read(at);
      case Kind::kSum:
      case Kind::kReduceMax:
      case Kind::kArgMax:
        return Reduce(at, op);
      case Kind::kConcat:
        for (std::size_t first = 0; const std::size_t part : op.operands) first = copy(part, first);
        return;
      case Kind::kGather:
        return Gather(at, op);
      case Kind::kTake:
        return Assign(at, fmt::format("{0}[(int32_t){1} * {2} + i % {2}]", arrays_.Add(op.numbers),
                                      At(op.operands[0], fmt::format("i / {}", op.size)), op.size));
      case Kind::kMatMul:
        return MatMul(at, op);
      case Kind::kSparseMatMul:
        return SparseMatMul(at, op);
      case Kind::kLoop:
        copy(op.operands[0], 0);
        return BeginEach('n', op.size);
      case Kind::kEndLoop:
        copy(op.operands[1], 0);
        Line(fmt::format("if ({} == 0) break;", At(op.operands[2])));
        return End();
      default:
        return Elementwise(at, op);
    }
  }

  const ops::Program& program_;
  std::span<const std::string> inputs_;
  Arrays& arrays_;
  std::vector<std::vector<std::size_t>> last_uses_;
  std::vector<std::size_t> offsets_;
  std::vector<std::string> constants_;  // as expressions
  std::array<Arena, 2> arenas_;
  std::size_t depth_ = 1;
  Body body_;
};

}  // namespace

Body BodyOf(const ops::Program& program, std::span<const std::string> inputs,
            std::span<const std::string> outputs, Arrays& arrays, const ThreadPool& pool) {
  return BodyWriter(program, inputs, arrays, pool).Finish(outputs);
}

}  // namespace lamella::c99
