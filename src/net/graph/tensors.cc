#include "net/graph/tensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/fail.h"

namespace lamella::net {
namespace {

constexpr const char* kRangesName = "net.output_ranges";
constexpr const char* kKnotsName = "net.embedding.knots";
constexpr const char* kKnotEndsName = "net.embedding.knot_ends";

// The prefix of each group's tensors.
constexpr std::array<std::string_view, 2> kPrefixes = {"net", "net.smooth"};

std::vector<std::size_t> ShapeInFile(const ParameterTensor& tensor, std::size_t members) {
  std::vector<std::size_t> shape = {members};
  Append(shape, tensor.shape);
  return shape;
}

// Calls visit(element, parameter) for each element of a tensor, with its index in the file's tensor
// and a reference to its value in a member's buffer.
template <class Buffer, class Visit>
void ForEachElement(const ParameterTensor& tensor, std::span<Buffer> members, const Visit& visit) {
  const std::size_t rows = tensor.shape[0];
  const std::size_t columns = tensor.columns();
  for (std::size_t row = 0; row < rows; row += tensor.adjacent_rows) {
    const std::size_t count = std::min(tensor.adjacent_rows, rows - row);
    for (std::size_t column = 0; column < columns; ++column) {
      const std::size_t offset = tensor.offset(row, column);
      for (std::size_t m = 0; m < members.size(); ++m) {
        for (std::size_t i = 0; i < count; ++i) {
          visit((m * rows + row + i) * columns + column, members[m][offset + i]);
        }
      }
    }
  }
}

Knots KnotsFrom(const Tensors& tensors) {
  const std::vector<float>& all = ValuesOf<float>(tensors, kKnotsName);
  Knots knots;
  std::uint32_t begin = 0;
  for (const std::uint32_t end : ValuesOf<std::uint32_t>(tensors, kKnotEndsName)) {
    if (end < begin || end > all.size()) Fail("the knots of a number lie outside their tensor");
    knots.emplace_back(all.begin() + std::exchange(begin, end), all.begin() + end);
  }
  return knots;
}

void SaveKnots(const Knots& knots, Tensors& tensors) {
  std::vector<float> all;
  std::vector<std::uint32_t> ends;
  for (const std::vector<float>& own : knots) {
    Append(all, own);
    ends.push_back(static_cast<std::uint32_t>(all.size()));
  }
  tensors[kKnotsName] = VectorTensor(std::move(all));
  tensors[kKnotEndsName] = VectorTensor(std::move(ends));
}

// Growing and pruning change the sizes of dense layers. The options give the sizes before training,
// and the tensors of biases give the final ones.
Network WithFinalSizes(const EnsembleGroup& group, const Tensors& tensors,
                       std::string_view prefix) {
  Blueprint blueprint = group.network.blueprint();
  for (const auto& layer : group.network.graph().layers) {
    if (layer->AsDense() == nullptr) continue;
    const std::string biases = fmt::format("{}.{}.bias", prefix, layer->affines[0].name);
    blueprint.layers[*layer->plan].units =
        std::ssize(ValuesOf<float>(tensors, biases)) / *group.options.members;
  }
  return group.network.Resized(std::move(blueprint));
}

// Quantizes each column of a row-major matrix with a scale of its own.
void RoundColumns(std::span<float> matrix, std::size_t columns) {
  for (std::size_t column = 0; column < columns; ++column) {
    double step = 0;
    for (std::size_t at = column; at < matrix.size(); at += columns) {
      step = std::max(step, std::abs(matrix[at]) / 127.0);
    }
    for (std::size_t at = column; step > 0 && at < matrix.size(); at += columns) {
      matrix[at] = static_cast<float>(std::round(matrix[at] / step) * step);
    }
  }
}

}  // namespace

void SaveParameters(const Graph& graph, std::string_view prefix, std::span<const Floats> members,
                    Tensors& tensors) {
  for (const ParameterTensor& tensor : graph.ParameterTensors()) {
    std::vector<float> values(members.size() * tensor.shape[0] * tensor.columns());
    ForEachElement(tensor, members, [&](std::size_t at, float value) { values[at] = value; });
    tensors[fmt::format("{}.{}", prefix, tensor.name)] = {ShapeInFile(tensor, members.size()),
                                                          std::move(values)};
  }
}

std::vector<Floats> RestoreParameters(const Graph& graph, std::string_view prefix,
                                      std::size_t count, const Tensors& tensors) {
  const auto values_of = [&](const ParameterTensor& tensor) {
    return ValuesOf<float>(tensors, fmt::format("{}.{}", prefix, tensor.name),
                           ShapeInFile(tensor, count))
        .data();
  };
  // All shapes are checked first, so that a file's options cannot claim memory that it does not
  // fill.
  const std::vector<ParameterTensor> all = graph.ParameterTensors();
  for (const ParameterTensor& tensor : all) values_of(tensor);
  std::vector<Floats> members;
  while (members.size() < count) members.emplace_back(graph.buffer_size);
  for (const ParameterTensor& tensor : all) {
    const float* values = values_of(tensor);
    ForEachElement(tensor, std::span(members),
                   [&](std::size_t at, float& value) { value = values[at]; });
  }
  return members;
}

std::string NameOfWeights(const Affine& affine) {
  return fmt::format("{}.{}.weight", kPrefixes[0], affine.name);
}

Tensors TensorsOf(std::span<const EnsembleGroup> groups) {
  Tensors tensors;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    SaveParameters(groups[i].network.graph(), kPrefixes.at(i), groups[i].members, tensors);
  }
  const Network& network = groups[0].network;
  if (!network.embedding().empty()) SaveKnots(network.embedding().knots(), tensors);
  tensors[kRangesName] = network.outputs().Ranges();
  return tensors;
}

std::vector<EnsembleGroup> RestoreGroups(const InputShape& inputs, const OutputSpecs& targets,
                                         const Options& options, const Tensors& tensors) {
  if (!options.members || !options.embedding || !options.twins ||
      (options.net.empty() && (!options.hidden || (*options.twins && !options.smooth_hidden)))) {
    Fail("its options do not determine the net's shape");
  }
  std::vector<EnsembleGroup> groups =
      MakeGroups(options, inputs, targets, *options.embedding > 0 ? KnotsFrom(tensors) : Knots());

  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (options.HasStages()) {
      groups[i].network = WithFinalSizes(groups[i], tensors, kPrefixes.at(i));
    }
    groups[i].members = RestoreParameters(groups[i].network.graph(), kPrefixes.at(i),
                                          *groups[i].options.members, tensors);
    groups[i].network.outputs().SetRanges(tensors, kRangesName);
  }
  return groups;
}

bool QuantizeToInt8(Tensors& tensors) {
  bool found = false;
  for (auto& [name, tensor] : tensors) {
    const bool tables = name.ends_with("embedding.tables");
    if (!(name.starts_with("net.") || name.starts_with("cell.")) ||
        !(tables || name.ends_with(".weight"))) {
      continue;
    }
    const std::span values(std::get<std::vector<float>>(tensor.values));
    const std::size_t each = tables ? values.size() / tensor.shape[0] : tensor.shape.back();
    for (std::size_t first = 0; first < values.size(); first += each) {
      RoundColumns(values.subspan(first, each), tables ? tensor.shape.back() : 1);
    }
    found = true;
  }
  return found;
}

}  // namespace lamella::net
