// The section on a net's layers, the weights of its first layers, and its training trace.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/append.h"
#include "base/strings.h"
#include "report/html/sections/sections.h"

namespace lamella::report {
namespace {

constexpr std::size_t kMostBoxes = 60;
constexpr std::size_t kMostPictures = 48;
constexpr std::size_t kMostPixels = 100'000;

std::vector<Box> BoxesOf(std::span<const LayerInfo> layers) {
  std::vector<Box> boxes;
  for (const LayerInfo& layer : layers) {
    std::string detail = layer.kind == "input" ? "" : layer.kind + " ";
    if (layer.kind == "window") {
      detail += fmt::format("{}x{} to ", layer.field.width, layer.field.height);
    }
    detail += layer.shape.Text();
    if (!layer.activation.empty()) detail += ", " + layer.activation;
    if (!layer.tie.empty()) detail += ", tied to " + layer.tie;
    if (layer.frozen) detail += ", frozen";
    Box& box = boxes.emplace_back(Box{Brief(layer.name, 28), Brief(detail, 42)});
    for (const std::string& name : layer.from) {
      box.from.push_back(std::ranges::find(layers, name, &LayerInfo::name) - layers.begin());
    }
  }
  return boxes;
}

// Shades weights from black for the most negative, through grey for zero, to white.
Picture PictureOf(std::string label, const MapShape& shape, std::span<const float> weights) {
  float largest = 1e-30F;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  Picture picture{std::move(label), shape};
  for (const float weight : weights) {
    picture.values.push_back(std::lround(127.5 * (1 + weight / largest)));
  }
  return picture;
}

// Draws each unit's weights. They form an image if the layer's input is one, and otherwise have a
// row for each position.
void AddUnitPictures(const LayerInfo& layer, std::span<const float> weights, Page& page) {
  const auto [width, height, channels] = layer.field;
  const MapShape shape = height > 1 && (channels == 1 || channels == 3)
                             ? layer.field
                             : MapShape{channels, width * height};
  std::vector<Picture> pictures;
  const std::size_t units =
      std::min({layer.shape.channels, kMostPictures, kMostPixels / shape.size()});
  pictures.reserve(units);
  for (std::size_t unit = 0; unit < units; ++unit) {
    pictures.push_back(PictureOf(fmt::format("{}_{}", Brief(layer.name, 12), unit + 1), shape,
                                 weights.subspan(unit * shape.size(), shape.size())));
  }
  page.Pictures("Weights into " + Brief(layer.name),
                fmt::format("What {} look for: light is positive, and dark negative.",
                            units < layer.shape.channels ? fmt::format("its first {} units", units)
                                                         : "its units"),
                pictures);
}

void AddWeightMatrix(const LayerInfo& layer, std::size_t inputs, std::span<const float> weights,
                     Page& page) {
  const MapShape shape{std::min<std::size_t>(inputs, 400),
                       std::min<std::size_t>(layer.shape.channels, 128)};
  std::vector<float> shown;
  for (std::size_t unit = 0; unit < shape.height; ++unit) {
    Append(shown, weights.subspan(unit * inputs, shape.width));
  }
  page.Pictures(
      "Weights into " + Brief(layer.name),
      "A row for each unit, and a column for each input: light is positive, and dark negative.",
      {PictureOf(
          fmt::format("{} of {}, and {} of {}", shape.height, Count(layer.shape.channels, "unit"),
                      shape.width, Count(inputs, "input")),
          shape, shown)});
}

// Draws the weights of the layers that read the inputs directly.
void AddFirstWeights(const Predictor& net, std::span<const LayerInfo> layers, Page& page) {
  constexpr std::size_t kMostLayers = 3;
  const auto is_raw = [&](const std::string& name) {
    const LayerInfo& source = *std::ranges::find(layers, name, &LayerInfo::name);
    return source.kind == "input" || (source.tensor.empty() && source.tie.empty() &&
                                      source.from == std::vector<std::string>{"input"});
  };
  const Tensors tensors = net.Save();
  for (std::size_t shown = 0; const LayerInfo& layer : layers) {
    if (layer.tensor.empty() || !std::ranges::all_of(layer.from, is_raw) || ++shown > kMostLayers) {
      continue;
    }
    const std::vector<float>& weights = ValuesOf<float>(tensors, layer.tensor);
    if (layer.field.positions() > 1 && layer.field.size() <= kMostPixels) {
      AddUnitPictures(layer, weights, page);
    } else {
      AddWeightMatrix(layer, tensors.at(layer.tensor).shape.back(), weights, page);
    }
  }
}

void AddTraces(const History& history, Page& page) {
  std::vector<Chart> charts;
  for (const auto& [title, lines, values] : history.charts) {
    const bool weights = title.starts_with("weight");
    Chart& chart = charts.emplace_back(
        Chart{weights ? "Weights" + title.substr(std::string_view("weight").size())
              : title.starts_with("row") ? "Hidden activations for the first row"
                                         : "Error of each output unit",
              "",
              {"epoch"},
              {weights                    ? "weight"
               : title.starts_with("row") ? "value"
                                          : "mean squared error"}});
    for (std::size_t line = 0; line < std::min<std::size_t>(lines.size(), 9); ++line) {
      Series& series = chart.series.emplace_back(Series{Brief(lines[line], 20)});
      for (std::size_t i = 0; i < history.epochs.size(); ++i) {
        series.points.push_back({history.epochs[i], values[i * lines.size() + line]});
      }
    }
  }
  page.Charts(std::move(charts));
}

}  // namespace

void AddNetwork(const Analysis& analysis, Page& page) {
  const auto singles = analysis.model.Components();
  const auto net = std::ranges::find_if(singles, [](const ModelImpl::Component& single) {
    return single.model.predictor->As<HasLayers>() != nullptr;
  });
  if (net == singles.end()) return;
  const ModelInfo& info = net->model.info();
  const std::vector<LayerInfo> layers = net->model.predictor->Require<HasLayers>().Layers();
  page.Section(singles.size() > 1 || info.settings.at("members") != "1" ? "Inside the first net"
                                                                        : "Inside the net");
  if (layers.size() <= kMostBoxes) page.Diagram(BoxesOf(layers));
  AddFirstWeights(*net->model.predictor, layers, page);
  if (info.curves.history.charts.empty()) {
    return page.Paragraph(
        "Train with --trace to see here how the errors, activations and weights changed.");
  }
  AddTraces(info.curves.history, page);
}

}  // namespace lamella::report
