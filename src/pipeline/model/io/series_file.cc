#include "pipeline/model/io/series_file.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/fail.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 4> kUnits = {"number", "second", "weekday", "month"};
constexpr std::array<std::string_view, 3> kOrders = {"dmy", "mdy", "ymd"};

constexpr std::array<std::string_view, 2> kLabelled = {"sequence", "step"};

constexpr std::array<std::string_view, 4> kDaysOfMonth = {"origin", "last", "last weekday",
                                                          "first weekday"};

constexpr std::size_t kBlended = SeriesEncoder::Blend().size();

std::string NameOfHorizons(std::size_t target) { return fmt::format("series.{}.horizons", target); }

std::string NameOfLine(std::size_t target) {
  return fmt::format("series.{}.autoregression", target);
}

std::vector<SeriesEncoder::Horizon> GetHorizons(const Tensors& tensors, std::size_t target) {
  const std::span<const double> all = ValuesOf<double>(tensors, NameOfHorizons(target));
  const std::vector<std::size_t>& shape = tensors.at(NameOfHorizons(target)).shape;
  if (shape.size() != 2 || (!all.empty() && shape[1] <= kBlended)) {
    Fail("the horizons of its series are not sound");
  }
  std::vector<SeriesEncoder::Horizon> horizons;
  for (std::size_t at = 0; at < all.size(); at += shape[1]) {
    const auto own = all.subspan(at, shape[1]);
    horizons.push_back({{own[0], own[1], own[2], own[3]}, {own.begin() + kBlended, own.end()}});
  }
  return horizons;
}

template <class Enum, class Names, class Projection = std::identity>
Enum Among(const Names& names, const Json& word, Projection projection = {}) {
  const auto found = std::ranges::find(names, word.get<std::string>(), projection);
  if (found == names.end()) {
    Fail("its series has the unknown word {}", Quoted(word.get<std::string>()));
  }
  return static_cast<Enum>(found - names.begin());
}

Json PutClock(const Clock& clock) {
  Json json = {{"columns", clock.columns},
               {"unit", kUnits.at(static_cast<std::size_t>(clock.unit))},
               {"step", clock.step},
               {"origin", clock.origin},
               {"day", kDaysOfMonth.at(static_cast<std::size_t>(clock.day))}};
  if (clock.form) json.update({{"has_dates", clock.form->has_dates}, {"local", clock.form->local}});
  if (clock.form && clock.form->order) {
    json["order"] = kOrders.at(static_cast<std::size_t>(*clock.form->order));
  }
  return json;
}

Clock GetClock(const Json& json) {
  Clock clock{json.at("columns"),
              std::nullopt,
              Among<Clock::Unit>(kUnits, json.at("unit")),
              json.at("step"),
              json.at("origin"),
              Among<Clock::DayOfMonth>(kDaysOfMonth, json.at("day"))};
  if (json.contains("has_dates")) {
    clock.form = {.has_dates = json["has_dates"], .local = json.at("local")};
  }
  if (clock.form && json.contains("order")) {
    clock.form->order = Among<DateOrder>(kOrders, json["order"]);
  }
  if (clock.columns.empty() || clock.columns.size() > 6 || !(clock.step > 0)) {
    Fail("its clock is not sound");
  }
  return clock;
}

bool IsSound(const SeriesEncoder& rule, const ModelParts& model) {
  const auto fits = [](std::size_t lag) { return lag >= 1 && lag <= SeriesEncoder::kLongestLag; };
  const Clock& clock = rule.clock;
  const bool dated = clock.unit != Clock::Unit::kNumber;
  return fits(rule.season) && fits(rule.history) && (dated || rule.cycles.empty()) &&
         (!dated || std::max(std::abs(clock.origin), std::abs(rule.end)) < 3e11) &&
         rule.past.size() >= rule.targets && !(rule.relative && rule.use.classes) &&
         std::ranges::all_of(
             model.targets,
             [&](const auto& own) { return own.classes.empty() != rule.use.classes; }) &&
         (rule.use.classes || rule.Numbers().size() >= rule.targets) &&
         std::ranges::all_of(rule.past,
                             [&](const auto& past) {
                               return !past.lags.empty() && std::ranges::all_of(past.lags, fits);
                             }) &&
         rule.Added().size() < model.info.columns.size();
}

}  // namespace

std::string PutSeries(const ModelParts& model, Tensors& tensors) {
  const SeriesEncoder& rule = *model.series;
  Json json = {{"clock", PutClock(rule.clock)}, {"sequence", rule.sequence},
               {"ahead", rule.ahead},           {"season", rule.season},
               {"history", rule.history},       {"end", rule.end},
               {"cycles", Json::array()},       {"path", model.path.columns},
               {"relative", rule.relative},     {"recurrent", rule.use.recurrent}};
  for (const auto& [column, category, lags, not_gaps] : rule.past) {
    json["past"].push_back({{"column", column}, {"category", category}, {"lags", lags}});
    if (!not_gaps.empty()) json["past"].back()["not_gaps"] = not_gaps;
  }
  for (const Cycle cycle : rule.cycles) json["cycles"].push_back(InfoOf(cycle).name);
  for (std::size_t target = 0; const auto& horizons : rule.horizons) {
    std::vector<double> all;
    for (const auto& [blend, errors] : horizons) {
      all.insert(all.end(), blend.begin(), blend.end());
      Append(all, errors);
    }
    const std::size_t width = horizons.empty() ? 0 : all.size() / horizons.size();
    tensors[NameOfLine(target)] = VectorTensor(rule.autoregressions[target]);
    tensors[NameOfHorizons(target++)] = {{horizons.size(), width}, std::move(all)};
  }
  tensors["series.path.means"] = VectorTensor(model.path.means);
  tensors["series.path.weights"] = VectorTensor(model.path.weights);
  return json.dump();
}

void GetSeries(std::string_view text, const Tensors& tensors, ModelParts& model) {
  const Json json = Json::parse(text);
  SeriesEncoder rule{.clock = GetClock(json.at("clock")),
                     .sequence = json.at("sequence"),
                     .ahead = json.at("ahead"),
                     .targets = model.targets.size(),
                     .use = {!model.targets[0].classes.empty(), json.at("recurrent")},
                     .relative = json.at("relative"),
                     .season = json.at("season"),
                     .history = json.at("history"),
                     .end = json.at("end")};
  for (const Json& past : json.at("past")) {
    rule.past.push_back({past.at("column"), past.at("category"), past.at("lags"),
                         past.value("not_gaps", std::vector<std::string>())});
  }
  for (const Json& name : json.at("cycles")) {
    rule.cycles.push_back(Among<Cycle>(kCycles, name, &CycleInfo::name));
  }
  for (std::size_t target = 0; target < rule.targets; ++target) {
    rule.horizons.push_back(GetHorizons(tensors, target));
  }
  if (!IsSound(rule, model)) Fail("its series is not sound");
  for (std::size_t target = 0; target < rule.targets; ++target) {
    const auto& line =
        rule.autoregressions.emplace_back(ValuesOf<double>(tensors, NameOfLine(target)));
    if (!line.empty() && line.size() != rule.past[target].lags.size() + 1) {
      Fail("its autoregression does not fit its lags");
    }
  }
  json.at("path").get_to(model.path.columns);
  const std::size_t count = model.path.columns.size();
  if (count > 0 && rule.use.classes) Fail("its series has classes and a linear path");
  model.path.means = ValuesOf<double>(tensors, "series.path.means", {count});
  model.path.weights = ValuesOf<double>(tensors, "series.path.weights",
                                        {count == 0 ? 0 : rule.Numbers().size() * (count + 1)});
  model.series = std::make_shared<SeriesEncoder>(std::move(rule));
}

std::string PutSequences(const SequenceEncoder& rule) {
  Json json = {{"column", rule.column},
               {"label_per", kLabelled.at(static_cast<std::size_t>(rule.label_per))}};
  if (rule.clock) json["clock"] = PutClock(*rule.clock);
  return json.dump();
}

std::shared_ptr<const SequenceEncoder> GetSequences(std::string_view text) {
  const Json json = Json::parse(text);
  SequenceEncoder rule{json.at("column"), std::nullopt,
                       Among<LabelPer>(kLabelled, json.at("label_per"))};
  if (json.contains("clock")) rule.clock = GetClock(json["clock"]);
  return std::make_shared<SequenceEncoder>(std::move(rule));
}

}  // namespace lamella
