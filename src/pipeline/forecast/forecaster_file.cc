// Saves and loads a Forecaster: a single model, with its lags, linear path and horizons.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/append.h"
#include "base/fail.h"
#include "pipeline/forecast/forecaster.h"
#include "pipeline/model/io/single_model_file.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kBlended = Forecaster::Blend().size();

std::string NameOfHorizons(std::size_t target) { return fmt::format("series.{}.horizons", target); }

std::string NameOfLine(std::size_t target) {
  return fmt::format("series.{}.autoregression", target);
}

std::vector<Forecaster::Horizon> GetHorizons(const Tensors& tensors, std::size_t target) {
  const std::span<const double> all = ValuesOf<double>(tensors, NameOfHorizons(target));
  const std::vector<std::size_t>& shape = tensors.at(NameOfHorizons(target)).shape;
  if (shape.size() != 2 || (!all.empty() && shape[1] <= kBlended)) {
    Fail("the horizons of its series are not sound");
  }
  std::vector<Forecaster::Horizon> horizons;
  for (std::size_t at = 0; at < all.size(); at += shape[1]) {
    const auto own = all.subspan(at, shape[1]);
    horizons.push_back({{own[0], own[1], own[2], own[3]}, {own.begin() + kBlended, own.end()}});
  }
  return horizons;
}

bool IsSound(const SeriesEncoder& encoder, const ModelSchema& model) {
  const auto fits = [](std::size_t lag) { return lag >= 1 && lag <= SeriesEncoder::kLongestLag; };
  const auto has_lags = [&](const SeriesEncoder::LaggedColumn& own) {
    return !own.lags.empty() && std::ranges::all_of(own.lags, fits);
  };
  const auto has_task = [&](OutputSpec own) {
    return own.is_classification() == encoder.use.classes;
  };
  const bool dated = encoder.clock.unit != Clock::Unit::kNumber;
  return fits(encoder.season) && fits(encoder.history) && (dated || encoder.cycles.empty()) &&
         (!dated || std::max(std::abs(encoder.clock.origin), std::abs(encoder.end)) < 3e11) &&
         encoder.lagged.size() >= encoder.targets &&
         std::ranges::all_of(encoder.lagged, has_lags) &&
         std::ranges::all_of(model.targets, has_task, &TargetEncoder::Output) &&
         (encoder.use.classes ? !encoder.relative : encoder.Numbers().size() >= encoder.targets) &&
         encoder.AddedColumns().size() < model.info.columns.size();
}

}  // namespace

Safetensors Forecaster::Save() const {
  Safetensors file = SingleModel::Save();
  Tensors& tensors = file.tensors;
  const Preprocessor& model = preprocessor;
  const SeriesEncoder& encoder = *model.series;
  Json json = {{"clock", PutClock(encoder.clock)}, {"sequence", encoder.sequence},
               {"ahead", encoder.ahead},           {"season", encoder.season},
               {"history", encoder.history},       {"end", encoder.end},
               {"cycles", Json::array()},          {"path", model.path.columns},
               {"relative", encoder.relative},     {"recurrent", encoder.use.recurrent}};
  for (const auto& [column, category, lags, not_missing] : encoder.lagged) {
    json["past"].push_back({{"column", column}, {"category", category}, {"lags", lags}});
    if (!not_missing.empty()) json["past"].back()["not_gaps"] = not_missing;
  }
  for (const Cycle cycle : encoder.cycles) json["cycles"].push_back(InfoOf(cycle).name);
  for (std::size_t target = 0; const auto& own : horizons) {
    std::vector<double> all;
    for (const auto& [blend, errors] : own) {
      Append(all, blend);
      Append(all, errors);
    }
    const std::size_t width = own.empty() ? 0 : all.size() / own.size();
    tensors[NameOfLine(target)] = VectorTensor(autoregressions[target]);
    tensors[NameOfHorizons(target++)] = {{own.size(), width}, std::move(all)};
  }
  tensors["series.path.means"] = VectorTensor(model.path.means);
  tensors["series.path.weights"] = VectorTensor(model.path.weights);
  file.metadata["series"] = json.dump();
  return file;
}

Model Forecaster::Load(Safetensors& file, const KernelFunction& kernel) {
  Preprocessor model = LoadPreprocessor(file);
  const Tensors& tensors = file.tensors;
  const Json json = Json::parse(file.metadata["series"]);
  SeriesEncoder encoder{
      .clock = GetClock(json.at("clock")),
      .sequence = json.at("sequence"),
      .ahead = json.at("ahead"),
      .targets = model.targets.size(),
      .use = {model.targets[0].Output().is_classification(), json.at("recurrent")},
      .relative = json.at("relative"),
      .season = json.at("season"),
      .history = json.at("history"),
      .end = json.at("end")};
  for (const Json& lagged : json.at("past")) {
    encoder.lagged.push_back({lagged.at("column"), lagged.at("category"), lagged.at("lags"),
                              lagged.value("not_gaps", std::vector<std::string>())});
  }
  for (const Json& name : json.at("cycles")) {
    encoder.cycles.push_back(Among<Cycle>(kCycles, name, &CycleInfo::name));
  }
  if (!IsSound(encoder, model)) Fail("its series is not sound");
  json.at("path").get_to(model.path.columns);
  const std::size_t count = model.path.columns.size();
  if (count > 0 && encoder.use.classes) Fail("its series has classes and a linear path");
  model.path.means = ValuesOf<double>(tensors, "series.path.means", {count});
  model.path.weights = ValuesOf<double>(tensors, "series.path.weights",
                                        {count == 0 ? 0 : encoder.Numbers().size() * (count + 1)});
  model.series = std::make_shared<SeriesEncoder>(encoder);
  auto predictor = LoadPredictor(file, model, kernel);
  const auto forecaster = std::make_shared<Forecaster>(std::move(model), std::move(predictor));
  for (std::size_t target = 0; target < encoder.targets; ++target) {
    forecaster->horizons[target] = GetHorizons(tensors, target);
    const auto& line = forecaster->autoregressions[target] =
        ValuesOf<double>(tensors, NameOfLine(target));
    if (!line.empty() && line.size() != encoder.lagged[target].lags.size() + 1) {
      Fail("its autoregression does not fit its lags");
    }
  }
  return Model(forecaster);
}

}  // namespace lamella
