#pragma once

// These functions serialise the protobuf messages of onnx.proto that an export needs. Each returns
// a message's bytes, so that no protobuf runtime is required.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lamella::onnx {

// The values of TensorProto.DataType.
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
// A fixed size, or the name of a symbolic one such as "N".
using Dimension = std::variant<std::int64_t, std::string_view>;

// The parts of a GraphProto, each already serialised.
struct Graph {
  std::vector<std::string> nodes;
  std::vector<std::string> initializers;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// An AttributeProto of a node.
struct Attribute {
  std::string_view name;
  std::variant<std::int64_t, float, std::string, Integers, std::vector<float>,
               std::vector<std::string>, Graph>
      value;
};

// These return a TensorProto of numbers or of strings, a NodeProto, and a ValueInfoProto.
std::string Tensor(std::string_view name, Element element, const Integers& shape,
                   std::span<const double> numbers);
std::string Tensor(std::string_view name, std::span<const std::string> words);
std::string Node(std::string_view op, std::span<const std::string> inputs, std::string_view output,
                 std::span<const Attribute> attributes);
std::string ValueInfo(std::string_view name, Element element, const std::vector<Dimension>& shape,
                      std::string_view meaning = "");

// Returns a ModelProto of operator set 17. With `lookups`, it also imports the ai.onnx.ml domain.
std::string ModelProto(const Graph& graph, bool lookups,
                       std::span<const std::pair<std::string, std::string>> metadata);

}  // namespace lamella::onnx
