#pragma once

// The pieces that encoders share when they save themselves in a model file and load themselves from
// one. A file may come from anywhere, so each Load function throws Error, or nlohmann's exception,
// unless what it reads is valid.

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/tensors.h"
#include "features/scaler.h"
#include "lamella/base/map_shape.h"

namespace lamella {

// What ColumnEncoder::Save wrote: its JSON entry, and the tensors whose names start with `prefix`.
struct SavedEncoder {
  const nlohmann::json& json;
  std::string prefix;
  const Tensors& tensors;
};

// Saves a list of strings as two tensors: all their bytes, and the offset at which each one ends.
template <class Strings>
void SaveStrings(const std::string& name, const Strings& strings, Tensors& tensors) {
  std::vector<std::uint8_t> text;
  std::vector<std::uint32_t> ends;
  for (std::size_t i = 0; i < strings.size(); ++i) {
    const std::string_view string = strings[i];
    text.insert(text.end(), string.begin(), string.end());
    ends.push_back(static_cast<std::uint32_t>(text.size()));
  }
  tensors[name + ".text"] = VectorTensor(std::move(text));
  tensors[name + ".ends"] = VectorTensor(std::move(ends));
}
std::vector<std::string> LoadStrings(const std::string& name, const Tensors& tensors);

nlohmann::json SaveScaler(const Scaler& scaler);
Scaler LoadScaler(const nlohmann::json& json);

nlohmann::json SaveMapShape(const MapShape& map);
MapShape LoadMapShape(const nlohmann::json& json, std::size_t longest_side);

}  // namespace lamella
