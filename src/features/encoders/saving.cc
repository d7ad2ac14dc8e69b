#include "features/encoders/saving.h"

#include <algorithm>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella {

std::vector<std::string> LoadStrings(const std::string& name, const Tensors& tensors) {
  const auto& text = ValuesOf<std::uint8_t>(tensors, name + ".text");
  std::vector<std::string> strings;
  std::uint32_t begin = 0;
  for (const std::uint32_t end : ValuesOf<std::uint32_t>(tensors, name + ".ends")) {
    if (end < begin || end > text.size()) Fail("the list {} is out of order", Quoted(name));
    strings.emplace_back(text.begin() + begin, text.begin() + end);
    if (FindNonText(strings.back()) != std::string::npos) Fail("{} is not text", Quoted(name));
    begin = end;
  }
  return strings;
}

nlohmann::json SaveScaler(const Scaler& scaler) {
  return {{"centre", scaler.centre},
          {"scale", scaler.scale},
          {"tame_tails", scaler.compress_tails},
          {"gain", scaler.gain}};
}

Scaler LoadScaler(const nlohmann::json& json) {
  const Scaler scaler{json.at("centre"), json.at("scale"), json.at("tame_tails"), json.at("gain")};
  if (!(scaler.scale > 0)) Fail("a scale is not above zero");
  if (!(scaler.gain > 0 && scaler.gain <= 1)) Fail("a gain is not between 0 and 1");
  return scaler;
}

nlohmann::json SaveMapShape(const MapShape& map) { return {map.width, map.height, map.channels}; }

MapShape LoadMapShape(const nlohmann::json& json, std::size_t longest_side) {
  const MapShape map{json.at(0), json.at(1), json.at(2)};
  const auto [least, most] = std::minmax({map.width, map.height, map.channels});
  if (least == 0 || most > longest_side || map.positions() > UINT32_MAX) {
    Fail("an image has no valid size");
  }
  return map;
}

}  // namespace lamella
