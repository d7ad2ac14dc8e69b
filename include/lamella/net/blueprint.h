#pragma once

// A net as a graph of named layers. docs/graphs.md describes its text and what each field means.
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

enum class LayerKind { kDense, kWindow, kMaxPool, kMeanPool, kColumns, kJoin, kSum };

// The kind as its text has it, such as "max_pool".
std::string_view Name(LayerKind kind);

struct LayerPlan {
  using Rows = std::vector<std::vector<float>>;  // for each unit, a value for each of its inputs

  std::string name;
  LayerKind kind = LayerKind::kDense;
  std::vector<std::string> from;  // layers, or "input"; for kColumns, the data's columns
  std::int64_t units = 0;         // 0 where the target or a tie settles it
  std::string activation;         // if empty, the learner's options give it

  Rows weights;  // to start from
  std::vector<float> biases;
  Rows mask;  // 0 where there is no link
  bool frozen = false;
  std::string tie;  // the layer whose weights it uses
  bool transposed = false;

  std::vector<std::size_t> size;    // of a window or a pool: the width, and perhaps the height
  std::vector<std::size_t> stride;  // the same
  bool padded = false;              // with zeros, so that a window is centred on each position
  std::vector<std::size_t> shape;   // of columns or a join: {length, channels}, or with a height

  std::size_t line = 0;  // where its text starts

  [[nodiscard]] bool HasWeights() const;
};

struct Blueprint {
  std::vector<LayerPlan> layers;  // one of them is named "output"

  // Each layer then comes after those that it takes from. Throws UsageError, with the place, for
  // any fault that needs no data to see, such as a cycle.
  static Blueprint Parse(std::string_view text);

  // The text of a file, once Parse has accepted it. What names no file and has an = is text
  // already.
  static std::string TextOf(const std::string& file_or_text);

  // The value of the option "net".
  [[nodiscard]] std::string Text() const;
};

}  // namespace lamella
