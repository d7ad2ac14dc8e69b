// Writes the header and the source file of a C export, around the body that c_body.cc generates.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/overloaded.h"
#include "base/strings.h"
#include "formats/c/c_body.h"
#include "formats/c/known_answers.h"
#include "formats/writers.h"
#include "lamella/base/version.h"

namespace lamella::c99 {
namespace {

using fmt::arg;
using Form = ops::Input::Form;

constexpr std::string_view kHeader =
    R"({opening} {version}, with the learner {learner}. It needs only libm. */

#ifndef {P}_H
#define {P}_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* Upper estimates of the memory that {p}_predict needs in an optimised build, including libm. */
#define {P}_FLASH_BYTES {flash}
#define {P}_STACK_BYTES {stack}

typedef struct {p}_input {{
{inputs}}} {p}_input;

typedef struct {p}_output {{
{outputs}}} {p}_output;
{state}{classes}
/* Any number of threads may call this at once. */
{signature};

/* Runs a known-answer test and returns the number of wrong outputs. With {P}_SELF_TEST defined, the
   source also has a main function that runs the test. */
int {p}_self_test(void);

#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view kState = R"(
/* The state of one sequence. Set it to zeros before the first step. */
typedef struct {0}_state {{
  {1} values[{2}];
}} {0}_state;
)";

constexpr std::string_view kFindWord = R"(
/* Returns the index of a word in a sorted list, or the count if it is absent. */
static int32_t find_word(const char *const *words, int32_t count, const char *word) {
  int32_t low = 0;
  int32_t high = count;
  while (low < high) {
    const int32_t middle = low + (high - low) / 2;
    const unsigned char *a = (const unsigned char *)(word ? word : "");
    const unsigned char *b = (const unsigned char *)words[middle];
    while (*a && *a == *b) ++a, ++b;
    if (*a == *b) return middle;
    if (*a < *b) high = middle; else low = middle + 1;
  }
  return count;
}
)";

constexpr std::string_view kSource = R"(#include "{header}"

#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "A missing value is NAN here, so compile this file without -ffast-math, -Ofast or -ffinite-math-only."
#endif

{arrays}{classes}{helpers}
{signature} {{
  (void)in;
{body}}}

{known}
static int differs(double actual, double expected, double unit) {{
  return !(fabs(actual - expected) <= 1e-4 * (fabs(expected) + unit));
}}

int {p}_self_test(void) {{
  static const {p}_input inputs[{rows}] = {inputs};
{state}  int wrong = 0;
  for (int row = 0; row < {rows}; ++row) {{
    {p}_output out;
    {p}_predict(&inputs[row], {state_argument}&out);
{checks}  }}
  return wrong;
}}

#ifdef {P}_SELF_TEST
int main(void) {{ return {p}_self_test() != 0; }}
#endif
)";

class SourceWriter {
 public:
  SourceWriter(const ops::Program& program, std::string prefix, const ThreadPool& pool)
      : program_(program),
        pool_(pool),
        prefix_(std::move(prefix)),
        capitals_(prefix_),
        arrays_(pool) {
    std::ranges::transform(prefix_, capitals_.begin(), AsciiUpper);
    Identifiers fields;
    for (const ops::Input& input : program.inputs) Declare(input, fields);
    fields = {};
    for (const ops::Output& output : program.outputs) Declare(output, fields);
  }

  Files Finish(const Model& model, const DistributionColumns& added,
               const std::string& header_name) {
    const Body body = BodyOf(program_, reads_, writes_, arrays_, pool_);
    const std::size_t flash = arrays_.bytes() + name_bytes_ + 48 * program_.ops.size() + 12 * 1024;
    const std::size_t stack = body.stack_bytes + 1024;
    const std::string arrays = arrays_.Take();
    const KnownAnswers known = KnownAnswersOf(model, pool_);
    const std::string inputs = InputsOf(known);
    const std::string checks = ChecksOf(known, model.info(), added);
    const bool steps = !state_.empty();
    const std::string signature =
        fmt::format("void {0}_predict(const {0}_input *in, {1}{0}_output *out)", prefix_,
                    steps ? prefix_ + "_state *state, " : "");
    return {
        fmt::format(kHeader, arg("opening", kOpening), arg("version", Version()),
                    arg("learner", model.info().learner), arg("p", prefix_), arg("P", capitals_),
                    arg("flash", flash), arg("stack", stack), arg("inputs", input_fields_),
                    arg("outputs", output_fields_), arg("state", state_),
                    arg("classes", class_declarations_), arg("signature", signature)),
        fmt::format(
            kSource, arg("header", header_name), arg("arrays", arrays),
            arg("classes", class_definitions_), arg("helpers", body.finds_words ? kFindWord : ""),
            arg("signature", signature), arg("body", body.text), arg("known", arrays_.Take()),
            arg("p", prefix_), arg("P", capitals_), arg("rows", KnownAnswers::kRows),
            arg("inputs", inputs),
            arg("state", steps ? fmt::format("  {}_state state = {{{{0}}}};\n", prefix_) : ""),
            arg("state_argument", steps ? "&state, " : ""), arg("checks", checks)),
        flash, stack};
  }

 private:
  void Declare(const ops::Input& input, Identifiers& fields) {
    if (input.form == Form::kState) {
      state_ = fmt::format(kState, prefix_, input.type == ops::Type::kFloat ? "float" : "double",
                           input.width);
      reads_.emplace_back("state->values");
      return;
    }
    constexpr std::array<std::string_view, 5> kFields = {
        "  double {0}; /* {1}: NAN for a missing value */\n",
        "  double {0}; /* {1}: seconds since 1970, or for a time of day since midnight; NAN for a "
        "missing value */\n",
        "  const char *{0}; /* {1}: in UTF-8, and NULL or \"\" for a missing value */\n",
        "  struct {{ const int32_t *ids; size_t count; }} {0}; /* {1}: token ids from Lamella */\n",
        "  const float *{0}; /* {1}: {2} values */\n"};
    const std::string field = fields.Add(input.name);
    input_fields_ += fmt::format(fmt::runtime(kFields.at(static_cast<std::size_t>(input.form))),
                                 field, Literal(input.name), input.width);
    reads_.push_back("in->" + field);
  }

  void Declare(const ops::Output& output, Identifiers& fields) {
    if (output.is_state) {
      writes_.emplace_back("state->values");
      return;
    }
    const std::string field = fields.Add(output.name);
    const std::size_t width = program_.ops[output.op].width;
    writes_.push_back("out->" + field);
    if (output.classes.empty()) {
      output_fields_ += width > 1 ? fmt::format("  float {}[{}];\n", field, width)
                                  : fmt::format("  double {};\n", field);
      return;
    }
    const std::string list =
        fmt::format("{}_classes{}", prefix_, field.substr(std::string_view("prediction").size()));
    std::vector<std::string> names;
    for (const std::string& name : output.classes) {
      names.push_back(Literal(name));
      name_bytes_ += 8 + name.size() + 1;
    }
    output_fields_ += fmt::format("  int {}; /* an index into {} */\n", field, list);
    class_declarations_ += fmt::format("\nextern const char *const {}[{}];\n", list, names.size());
    class_definitions_ +=
        fmt::format("const char *const {}[{}] = {};\n", list, names.size(), Initializer(names));
  }

  std::string InputsOf(const KnownAnswers& known) {
    std::vector<std::vector<std::string>> rows(KnownAnswers::kRows);
    for (const ExportInput& raw_input : known.inputs) {
      const auto list = [&](const auto& all, Storage storage) {
        return arrays_.Add({all.begin(), all.end()}, storage);
      };
      const auto add = [&](const auto& cell_of) {
        for (std::size_t row = 0; row < rows.size(); ++row) {
          rows[row].push_back(cell_of(row * raw_input.width));
        }
      };
      std::visit(
          Overloaded{[&](const std::vector<double>& all) {
                       add([&](std::size_t at) { return Literal(all[at], Storage::kDouble); });
                     },
                     [&](const std::vector<std::string>& all) {
                       add([&](std::size_t at) { return Literal(all[at]); });
                     },
                     [&](const std::vector<float>& all) {
                       add([name = list(all, Storage::kFloat)](std::size_t at) {
                         return fmt::format("{} + {}", name, at);
                       });
                     },
                     [&](const std::vector<std::int64_t>& all) {
                       add([&, name = list(all, Storage::kInt32)](std::size_t at) {
                         return fmt::format("{{{} + {}, {}}}", name, at, raw_input.width);
                       });
                     }},
          raw_input.cells);
    }
    std::string text = "{\n";
    for (const std::vector<std::string>& row : rows) {
      text += fmt::format("    {{{}}},\n", fmt::join(row, ", "));
    }
    return text + "  }";
  }

  // Returns the self-test's comparisons. A predicted class may differ from the library's only in a
  // near tie.
  std::string ChecksOf(const KnownAnswers& known, const ModelInfo& model,
                       const DistributionColumns& added) {
    std::string checks;
    auto write = writes_.begin();
    const auto next_field = [&] {
      return "out." + write++->substr(std::string_view("out->").size());
    };
    for (std::size_t target = 0; const TargetPredictions& own : known.predicted) {
      const TargetInfo& info = model.targets[target++];
      const std::string answer = next_field();
      if (info.classes.empty()) {
        const auto check = [&](const std::string& field, const std::vector<double>& values,
                               double unit) {
          checks += fmt::format("    wrong += differs({}, {}[row], {});\n", field,
                                arrays_.Add(values), Literal(unit, Storage::kDouble));
        };
        check(answer, own.values, info.scale);
        for (const std::vector<double>& column : added.Values(own.distributions)) {
          check(next_field(), column, info.scale);
        }
        continue;
      }
      const std::string scores = next_field();
      checks += fmt::format(
          "    for (int k = 0; k < {0}; ++k) wrong += differs({1}[k], {2}[row * {0} + k], 1);\n"
          "    wrong += differs({1}[{3}], {1}[{4}[row]], 1);\n",
          info.classes.size(), scores, arrays_.Add(ClassScoresIn(own)), answer,
          arrays_.Add(own.labels));
    }
    return checks;
  }

  const ops::Program& program_;
  const ThreadPool& pool_;
  std::string prefix_;
  std::string capitals_;
  Arrays arrays_;
  std::vector<std::string> reads_;  // a C expression for each input
  std::vector<std::string> writes_;
  std::string input_fields_;
  std::string output_fields_;
  std::string state_;
  std::string class_declarations_;
  std::string class_definitions_;
  std::size_t name_bytes_ = 0;
};

}  // namespace

Files Write(const Model& model, const DistributionColumns& added, const ops::Program& program,
            const std::string& prefix, const std::string& header_name, const ThreadPool& pool) {
  return SourceWriter(program, prefix, pool).Finish(model, added, header_name);
}

}  // namespace lamella::c99
