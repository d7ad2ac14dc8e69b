#include "formats/onnx/onnx_messages.h"

#include <array>
#include <bit>
#include <protozero/pbf_writer.hpp>

#include "base/overloaded.h"
#include "lamella/base/version.h"

namespace lamella::onnx {
namespace {

using protozero::pbf_writer;

constexpr std::string_view kLookupDomain = "ai.onnx.ml";

// The numbers of the fields are those of onnx.proto.
void AddText(pbf_writer& message, protozero::pbf_tag_type field, std::string_view text) {
  message.add_bytes(field, text.data(), text.size());
}

void AddEach(pbf_writer& message, protozero::pbf_tag_type field,
             std::span<const std::string> items) {
  for (const std::string& item : items) AddText(message, field, item);
}

template <class T>
std::string RawData(std::span<const double> numbers) {
  static_assert(std::endian::native == std::endian::little);
  const std::vector<T> typed(numbers.begin(), numbers.end());
  return {reinterpret_cast<const char*>(typed.data()), typed.size() * sizeof(T)};
}

std::string BytesOf(const Graph& graph, std::string_view name) {
  std::string bytes;
  pbf_writer message(bytes);
  AddEach(message, 1, graph.nodes);
  AddText(message, 2, name);
  AddEach(message, 5, graph.initializers);
  AddEach(message, 11, graph.inputs);
  AddEach(message, 12, graph.outputs);
  return bytes;
}

std::string BytesOf(const Attribute& attribute) {
  std::string bytes;
  pbf_writer message(bytes);
  AddText(message, 1, attribute.name);
  const Overloaded add{
      [&](float f) { message.add_float(2, f); },
      [&](std::int64_t i) { message.add_int64(3, i); },
      [&](const std::string& s) { AddText(message, 4, s); },
      [&](const Graph& g) { AddText(message, 6, BytesOf(g, attribute.name)); },
      [&](const std::vector<float>& floats) {
        message.add_packed_float(7, floats.begin(), floats.end());
      },
      [&](const Integers& ints) { message.add_packed_int64(8, ints.begin(), ints.end()); },
      [&](const std::vector<std::string>& strings) { AddEach(message, 9, strings); }};
  std::visit(add, attribute.value);
  constexpr std::array kTypes = {2, 1, 3, 7, 6, 8, 5};  // in the order of the variant
  message.add_enum(20, kTypes.at(attribute.value.index()));
  return bytes;
}

std::string TensorHead(std::string_view name, Element element, const Integers& shape) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const std::int64_t size : shape) message.add_int64(1, size);
  message.add_int32(2, static_cast<std::int32_t>(element));
  AddText(message, 8, name);
  return bytes;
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
  std::string bytes = TensorHead(name, element, shape);
  pbf_writer message(bytes);
  AddText(message, 9, raw_data(numbers));
  return bytes;
}

std::string Tensor(std::string_view name, std::span<const std::string> words) {
  std::string bytes = TensorHead(name, Element::kString, {std::ssize(words)});
  pbf_writer message(bytes);
  AddEach(message, 6, words);
  return bytes;
}

std::string Node(std::string_view op, std::span<const std::string> inputs, std::string_view output,
                 std::span<const Attribute> attributes) {
  std::string bytes;
  pbf_writer message(bytes);
  AddEach(message, 1, inputs);
  AddText(message, 2, output);
  AddText(message, 4, op);
  for (const Attribute& attribute : attributes) AddText(message, 5, BytesOf(attribute));
  if (op == "LabelEncoder") AddText(message, 7, kLookupDomain);
  return bytes;
}

std::string ValueInfo(std::string_view name, Element element, const std::vector<Dimension>& shape,
                      std::string_view meaning) {
  std::string dimensions;
  for (const Dimension& size : shape) {
    pbf_writer list(dimensions);
    pbf_writer dimension(list, 1);
    std::visit(Overloaded{[&](std::int64_t value) { dimension.add_int64(1, value); },
                          [&](std::string_view parameter) { AddText(dimension, 2, parameter); }},
               size);
  }
  std::string bytes;
  pbf_writer message(bytes);
  AddText(message, 1, name);
  if (!meaning.empty()) AddText(message, 3, meaning);
  {
    pbf_writer type(message, 2);
    pbf_writer tensor_type(type, 1);
    tensor_type.add_int32(1, static_cast<std::int32_t>(element));
    AddText(tensor_type, 2, dimensions);
  }
  return bytes;
}

std::string Model(const Graph& graph, bool lookups,
                  std::span<const std::pair<std::string, std::string>> metadata) {
  std::string bytes;
  pbf_writer message(bytes);
  const auto import = [&](std::string_view domain, std::int64_t version) {
    pbf_writer operators(message, 8);
    AddText(operators, 1, domain);
    operators.add_int64(2, version);
  };
  message.add_int64(1, 8);  // the version of the format that goes with these operators
  AddText(message, 2, "lamella");
  AddText(message, 3, Version());
  AddText(message, 7, BytesOf(graph, "model"));
  import("", 17);
  if (lookups) import(kLookupDomain, 2);
  for (const auto& [key, value] : metadata) {
    pbf_writer entry(message, 14);
    AddText(entry, 1, key);
    AddText(entry, 2, value);
  }
  return bytes;
}

}  // namespace lamella::onnx
