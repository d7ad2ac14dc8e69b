#pragma once

// The messages of onnx.proto that an export needs, each as its bytes.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lamella::onnx {

enum class Element : std::int32_t {
  kFloat = 1,
  kInt8 = 3,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kDouble = 11
};

using Integers = std::vector<std::int64_t>;
using SearchDimension = std::variant<std::int64_t, std::string_view>;

struct Graph {
  std::vector<std::string> nodes;
  std::vector<std::string> initializers;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct Attribute {
  std::string_view name;
  std::variant<std::int64_t, float, std::string, Integers, std::vector<float>,
               std::vector<std::string>, Graph>
      value;
};

std::string Tensor(std::string_view name, Element element, const Integers& shape,
                   std::span<const double> numbers);
std::string Tensor(std::string_view name, std::span<const std::string> words);
std::string Node(std::string_view op, std::span<const std::string> inputs, std::string_view output,
                 std::span<const Attribute> attributes);
std::string ValueInfo(std::string_view name, Element element,
                      const std::vector<SearchDimension>& shape, std::string_view meaning = "");

// Of operator set 17, and with `lookups` of the ml domain too.
std::string Model(const Graph& graph, bool lookups,
                  std::span<const std::pair<std::string, std::string>> metadata);

}  // namespace lamella::onnx
