#pragma once

// A Blueprint describes a neural net as a graph of named layers, each of which is a LayerPlan. Its
// text is the value of the option "net". docs/graphs.md describes that text and each field.
//
//     const lamella::Blueprint net{{
//         {.name = "hidden", .from = {"input"}, .units = 3, .activation = "tanh"},
//         {.name = "output", .from = {"hidden", "input"}},
//     }};
//     lamella::Train("rows.csv", {.targets = {"y"}, .settings = {{"net", net.Text()}}});

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

// kWindow is a convolution, kColumns selects columns of the data, and kJoin concatenates layers.
enum class LayerKind { kDense, kWindow, kMaxPool, kMeanPool, kColumns, kJoin, kSum };

// Returns the keyword for the kind of layer, such as "max_pool".
std::string_view Name(LayerKind kind);

// One layer of a blueprint. Each kind of layer accepts only some of the fields.
struct LayerPlan {
  using Rows = std::vector<std::vector<float>>;  // for each unit, a value for each of its inputs

  std::string name;
  LayerKind kind = LayerKind::kDense;
  std::vector<std::string> from;  // source layers or "input"; for kColumns, column names
  std::int64_t units = 0;         // 0 if the targets, `weights` or a tie determine it
  std::string activation;         // if empty, the learner's options give it

  Rows weights;  // initial values; random if empty
  std::vector<float> biases;
  Rows mask;                // 0 for a weight that must stay zero, and otherwise 1
  bool frozen = false;      // whether training leaves its parameters unchanged
  std::string tie;          // the name of a layer whose weights this one shares
  bool transposed = false;  // whether it uses the shared weights transposed

  std::vector<std::size_t> size;  // the kernel of a convolution or pool: width and optional height
  std::vector<std::size_t> stride;  // of a convolution, in the same form
  bool padded = false;              // whether zero padding centres the kernel on each position
  std::vector<std::size_t> shape;   // {length, channels} or {width, height, channels}

  std::size_t line = 0;  // its line in the text, for error messages

  [[nodiscard]] bool HasWeights() const;
};

struct Blueprint {
  std::vector<LayerPlan> layers;  // one of them is named "output"

  // Returns the layers in topological order. Throws UsageError, with the line, for any fault that
  // can be seen without data, such as a cycle.
  static Blueprint Parse(std::string_view text);

  // Returns the text of a file, after checking it with Parse. An argument that names no file and
  // contains "=" is taken to be the text itself.
  static std::string TextOf(const std::string& file_or_text);

  // Returns the blueprint as text, for the option "net".
  [[nodiscard]] std::string Text() const;
};

}  // namespace lamella
