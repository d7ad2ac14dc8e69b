#include "pipeline/model/io/sequence_file.h"

#include <array>

namespace lamella {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 4> kUnits = {"number", "second", "weekday", "month"};
constexpr std::array<std::string_view, 3> kOrders = {"dmy", "mdy", "ymd"};

constexpr std::array<std::string_view, 2> kLabelled = {"sequence", "step"};

constexpr std::array<std::string_view, 4> kDaysOfMonth = {"origin", "last", "last weekday",
                                                          "first weekday"};

}  // namespace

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

std::string PutSequences(const SequenceEncoder& encoder) {
  Json json = {{"column", encoder.column},
               {"label_per", kLabelled.at(static_cast<std::size_t>(encoder.label_per))}};
  if (encoder.clock) json["clock"] = PutClock(*encoder.clock);
  return json.dump();
}

std::shared_ptr<const SequenceEncoder> GetSequences(std::string_view text) {
  const Json json = Json::parse(text);
  SequenceEncoder encoder{json.at("column"), std::nullopt,
                          Among<LabelPer>(kLabelled, json.at("label_per"))};
  if (json.contains("clock")) encoder.clock = GetClock(json["clock"]);
  return std::make_shared<SequenceEncoder>(std::move(encoder));
}

}  // namespace lamella
