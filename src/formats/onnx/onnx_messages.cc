// A protobuf message is the concatenation of its fields. The fields' numbers are those of
// onnx.proto.

#include "formats/onnx/onnx_messages.h"

#include <array>
#include <bit>
#include <protozero/pbf_writer.hpp>

#include "base/overloaded.h"
#include "lamella/base/version.h"

namespace lamella::onnx {
namespace {

using protozero::pbf_tag_type;
using protozero::pbf_writer;

constexpr std::string_view kLookupDomain = "ai.onnx.ml";

// Each overload returns the bytes of a field. A nested message is given as a string.
std::string Field(pbf_tag_type number, std::int64_t value) {
  std::string bytes;
  pbf_writer(bytes).add_int64(number, value);
  return bytes;
}

std::string Field(pbf_tag_type number, std::string_view text) {
  std::string bytes;
  pbf_writer(bytes).add_bytes(number, text.data(), text.size());
  return bytes;
}

std::string Field(pbf_tag_type number, std::span<const std::string> repeated) {
  std::string bytes;
  for (const std::string& item : repeated) pbf_writer(bytes).add_bytes(number, item);
  return bytes;
}

template <class T>
std::string RawData(std::span<const double> numbers) {
  static_assert(std::endian::native == std::endian::little);
  const std::vector<T> typed(numbers.begin(), numbers.end());
  return {reinterpret_cast<const char*>(typed.data()), typed.size() * sizeof(T)};
}

std::string BytesOf(const Graph& graph, std::string_view name) {
  return Field(1, graph.nodes) + Field(2, name) + Field(5, graph.initializers) +
         Field(11, graph.inputs) + Field(12, graph.outputs);
}

std::string BytesOf(const Attribute& attribute) {
  std::string bytes = Field(1, attribute.name);
  pbf_writer message(bytes);
  const Overloaded add{
      [&](float f) { message.add_float(2, f); },
      [&](std::int64_t i) { message.add_int64(3, i); },
      [&](const std::string& s) { bytes += Field(4, s); },
      [&](const Graph& g) { bytes += Field(6, BytesOf(g, attribute.name)); },
      [&](const std::vector<float>& floats) {
        message.add_packed_float(7, floats.begin(), floats.end());
      },
      [&](const Integers& ints) { message.add_packed_int64(8, ints.begin(), ints.end()); },
      [&](const std::vector<std::string>& strings) { bytes += Field(9, strings); }};
  std::visit(add, attribute.value);
  constexpr std::array kTypes = {2, 1, 3, 7, 6, 8, 5};  // in the order of the variant
  return bytes + Field(20, kTypes.at(attribute.value.index()));
}

std::string TensorHead(std::string_view name, Element element, const Integers& shape) {
  std::string dimensions;
  for (const std::int64_t size : shape) dimensions += Field(1, size);
  return dimensions + Field(2, static_cast<std::int64_t>(element)) + Field(8, name);
}

}  // namespace

std::string Tensor(std::string_view name, Element element, const Integers& shape,
                   std::span<const double> numbers) {
  const auto raw_data = element == Element::kFloat    ? RawData<float>
                        : element == Element::kDouble ? RawData<double>
                        : element == Element::kInt64  ? RawData<std::int64_t>
                        : element == Element::kInt32  ? RawData<std::int32_t>
                        : element == Element::kInt16  ? RawData<std::int16_t>
                                                      : RawData<std::int8_t>;
  return TensorHead(name, element, shape) + Field(9, raw_data(numbers));
}

std::string Tensor(std::string_view name, std::span<const std::string> words) {
  return TensorHead(name, Element::kString, {std::ssize(words)}) + Field(6, words);
}

std::string Node(std::string_view op, std::span<const std::string> inputs, std::string_view output,
                 std::span<const Attribute> attributes) {
  std::string bytes = Field(1, inputs) + Field(2, output) + Field(4, op);
  for (const Attribute& attribute : attributes) bytes += Field(5, BytesOf(attribute));
  if (op == "LabelEncoder") bytes += Field(7, kLookupDomain);
  return bytes;
}

std::string ValueInfo(std::string_view name, Element element, const std::vector<Dimension>& shape,
                      std::string_view meaning) {
  const Overloaded dimension{[](std::int64_t value) { return Field(1, value); },
                             [](std::string_view parameter) { return Field(2, parameter); }};
  std::string dimensions;
  for (const Dimension& size : shape) dimensions += Field(1, std::visit(dimension, size));
  const std::string tensor_type =
      Field(1, static_cast<std::int64_t>(element)) + Field(2, dimensions);
  return Field(1, name) + (meaning.empty() ? "" : Field(3, meaning)) +
         Field(2, Field(1, tensor_type));
}

std::string ModelProto(const Graph& graph, bool lookups,
                       std::span<const std::pair<std::string, std::string>> metadata) {
  constexpr std::int64_t kIrVersion = 8;  // the one that goes with these operator sets
  std::string bytes = Field(1, kIrVersion) + Field(2, "lamella") + Field(3, Version());
  bytes += Field(7, BytesOf(graph, "model")) + Field(8, Field(1, "") + Field(2, 17));
  if (lookups) bytes += Field(8, Field(1, kLookupDomain) + Field(2, 2));
  for (const auto& [key, value] : metadata) bytes += Field(14, Field(1, key) + Field(2, value));
  return bytes;
}

}  // namespace lamella::onnx
