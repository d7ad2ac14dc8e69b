// Saves and loads an Ensemble. Each member's metadata and tensors go under the prefix "member.N.".

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "pipeline/model/ensemble.h"
#include "pipeline/model/io/calibration_file.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

std::string PrefixOf(std::size_t member) { return fmt::format("member.{}.", member); }

// Moves out the entries whose names start with the prefix, which they lose.
template <class Map>
Map Take(Map& all, const std::string& prefix) {
  Map some;
  for (auto next = all.lower_bound(prefix); next != all.end() && next->first.starts_with(prefix);
       ++next) {
    some[next->first.substr(prefix.size())] = std::move(next->second);
  }
  return some;
}

}  // namespace

Safetensors Ensemble::Save() const {
  Safetensors file;
  Json json = {{"shares", shares_}, {"rows", info().training_rows}};
  for (std::size_t i = 0; i < targets().size(); ++i) {
    PutCalibration(info().targets[i], json["targets"].emplace_back(Json::object()));
  }
  file.metadata["mixture"] = json.dump();
  for (std::size_t i = 0; i < members_.size(); ++i) {
    Safetensors member = members_[i].impl().Save();
    for (auto& [name, value] : member.metadata) {
      file.metadata[PrefixOf(i) + name] = std::move(value);
    }
    for (auto& [name, tensor] : member.tensors) {
      file.tensors[PrefixOf(i) + name] = std::move(tensor);
    }
  }
  return file;
}

Model Ensemble::Load(Safetensors& file, const std::function<Model(Safetensors&)>& load_member) {
  const Json json = Json::parse(file.metadata["mixture"]);
  const std::vector<double> shares = json.at("shares");
  std::vector<Model> members;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    Safetensors member{Take(file.metadata, PrefixOf(i)), Take(file.tensors, PrefixOf(i))};
    members.push_back(load_member(member));
  }
  const auto model = std::make_shared<Ensemble>(std::move(members), shares, json.at("rows"));
  for (std::size_t i = 0; i < model->targets().size(); ++i) {
    GetCalibration(json.at("targets").at(i), model->info().targets[i]);
  }
  return Model(model);
}

}  // namespace lamella
