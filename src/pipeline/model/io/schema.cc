#include "pipeline/model/io/schema.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/append.h"
#include "base/fail.h"
#include "base/overloaded.h"
#include "base/strings.h"
#include "data/letter_window.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

// A list of strings is two tensors: all their bytes, and where each one ends.
template <class Strings>
void PutStrings(const std::string& name, const Strings& strings, Tensors& tensors) {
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

std::vector<std::string> GetStrings(const std::string& name, const Tensors& tensors) {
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

Json PutScaler(const Scaler& scaler) {
  return {{"centre", scaler.centre},
          {"scale", scaler.scale},
          {"tame_tails", scaler.compress_tails},
          {"gain", scaler.gain}};
}

Scaler GetScaler(const Json& json) {
  const Scaler scaler{json.at("centre"), json.at("scale"), json.at("tame_tails"), json.at("gain")};
  if (!(scaler.scale > 0)) Fail("a scale is not above zero");
  if (!(scaler.gain > 0 && scaler.gain <= 1)) Fail("a gain is not between 0 and 1");
  return scaler;
}

Json PutMap(const MapShape& map) { return {map.width, map.height, map.channels}; }

MapShape GetMap(const Json& json, std::size_t longest) {
  const MapShape map{json.at(0), json.at(1), json.at(2)};
  const auto [least, most] = std::minmax({map.width, map.height, map.channels});
  if (least == 0 || most > longest || map.positions() > UINT32_MAX) {
    Fail("an image has no sound size");
  }
  return map;
}

LetterWindow GetWindow(const Json& json, std::span<const ColumnInfo> columns) {
  LetterWindow window{json.at("column"), json.at("size"), json.at("aligned")};
  if (window.size % 2 == 0 || window.size >= columns.size() ||
      !std::ranges::equal(ColumnsOf(window), columns.last(window.size), {}, {},
                          &ColumnInfo::name)) {
    Fail("its window does not match its columns");
  }
  return window;
}

Json PutTextRule(const TextEncoder& rule, const std::string& name, Tensors& tensors) {
  PutStrings(name + ".terms", rule.terms, tensors);
  tensors[name + ".factors"] = VectorTensor(rule.factors);
  return {{"word_ngrams", rule.shape.words},
          {"char_ngrams", {rule.shape.shortest, rule.shape.longest}},
          {"rare_hashes", rule.rare_hashes}};
}

Json PutNumber(const NumberEncoder& rule) {
  return {{"scaler", PutScaler(rule.scaler)},
          {"flag_gaps", rule.missing_indicator},
          {"zero_or_one", rule.zero_or_one}};
}

Json PutNumber(const BinsEncoder& rule) {
  return {{"edges", rule.edges}, {"flag_gaps", rule.missing_indicator}};
}

std::variant<NumberEncoder, BinsEncoder> GetNumber(const Json& json) {
  if (!json.contains("edges")) {
    return NumberEncoder{GetScaler(json.at("scaler")), json.at("flag_gaps"),
                         json.at("zero_or_one")};
  }
  BinsEncoder rule{json.at("edges"), json.at("flag_gaps")};
  if (!std::ranges::is_sorted(rule.edges)) Fail("its bins are out of order");
  return rule;
}

constexpr std::array<std::string_view, 3> kDateOrders = {"dmy", "mdy", "ymd"};

Json PutDate(const DateEncoder& rule) {
  Json json = std::visit([](const auto& moment) { return PutNumber(moment); }, rule.moment);
  json["order"] =
      rule.form.order ? Json(kDateOrders.at(static_cast<std::size_t>(*rule.form.order))) : Json();
  json["has_dates"] = rule.form.has_dates;
  if (rule.form.ranges_as_offsets) json["ranges_as_offsets"] = true;
  json["cycles"] = Json::array();
  for (const Cycle cycle : rule.cycles) json["cycles"].push_back(InfoOf(cycle).name);
  return json;
}

DateEncoder GetDate(const Json& json) {
  DateEncoder rule{{.has_dates = json.at("has_dates")}, GetNumber(json)};
  rule.form.ranges_as_offsets = json.value("ranges_as_offsets", false);
  if (const Json& order = json.at("order"); !order.is_null()) {
    const auto* const found = std::ranges::find(kDateOrders, order.get<std::string>());
    if (found == kDateOrders.end()) Fail("its dates have an unknown order");
    rule.form.order = static_cast<DateOrder>(found - kDateOrders.begin());
  }
  for (const Json& name : json.at("cycles")) {
    const auto* const found = std::ranges::find(kCycles, name.get<std::string>(), &CycleInfo::name);
    if (found == kCycles.end()) Fail("its dates have an unknown cycle");
    rule.cycles.push_back(static_cast<Cycle>(found - kCycles.begin()));
  }
  return rule;
}

Json PutRule(const FeatureColumn& input, const std::string& name, Tensors& tensors) {
  return std::visit(
      Overloaded{
          [](const NumberEncoder& rule) { return PutNumber(rule); },
          [&](const CategoryEncoder& rule) -> Json {
            PutStrings(name + ".levels", rule.levels, tensors);
            return {
                {"gap_level", rule.missing_code == kNoCategory ? Json() : Json(rule.missing_code)},
                {"spare", rule.spare},
                {"exact", rule.matcher.exact()}};
          },
          [](const BinsEncoder& rule) { return PutNumber(rule); },
          [](const DateEncoder& rule) { return PutDate(rule); },
          [](const SymbolsEncoder& rule) -> Json {
            return {{"length", rule.length}, {"alphabet", rule.alphabet}, {"even", rule.even}};
          },
          [&](const TextEncoder& rule) { return PutTextRule(rule, name, tensors); },
          [](const ImageEncoder& rule) -> Json {
            return {{"scaler", PutScaler(rule.scaler)}, {"map", PutMap(rule.shape)}};
          },
          [](const DenseEncoder& rule) {
            Json json = {{"scaler", PutScaler(rule.scaler)}, {"width", rule.width}};
            if (rule.map) json["map"] = PutMap(*rule.map);
            return json;
          },
          [&](const SparseEncoder& rule) -> Json {
            tensors[name + ".indices"] = VectorTensor(rule.indices());
            tensors[name + ".factors"] = VectorTensor(rule.factors());
            Json json = rule.width() ? Json{{"width", *rule.width()}} : Json::object();
            if (rule.selected()) json["selected"] = true;
            return json;
          }},
      input.rule);
}

TextEncoder GetTextRule(const Json& json, const std::string& name, const Tensors& tensors) {
  const Json& characters = json.at("char_ngrams");
  TextEncoder rule{{json.at("word_ngrams"), characters.at(0), characters.at(1)},
                   {},
                   ValuesOf<float>(tensors, name + ".factors"),
                   json.value("rare_hashes", std::size_t{0})};
  for (const std::string& term : GetStrings(name + ".terms", tensors)) rule.terms.Add(term);
  if (std::max(rule.shape.words, rule.shape.longest) > kLongestTerm ||
      rule.factors.size() < std::max<std::size_t>(rule.terms.size(), 1)) {
    Fail("the terms of a column do not fit their factors");
  }
  return rule;
}

ImageEncoder GetImage(const Json& json) {
  const ImageEncoder rule{GetMap(json.at("map"), ImageEncoder::kLongestSide),
                          GetScaler(json.at("scaler"))};
  if (rule.shape.channels != 1 && rule.shape.channels != 3) {
    Fail("an image has neither 1 channel nor 3");
  }
  return rule;
}

DenseEncoder GetDense(const Json& json) {
  DenseEncoder rule{json.at("width"), GetScaler(json.at("scaler"))};
  if (json.contains("map")) rule.map = GetMap(json["map"], UINT32_MAX);
  if (rule.width == 0 || rule.width > UINT32_MAX || (rule.map && rule.map->size() != rule.width)) {
    Fail("a dense column has no sound width");
  }
  return rule;
}

decltype(FeatureColumn::rule) GetRule(ColumnKind kind, const Json& json, const std::string& name,
                                      const Tensors& tensors) {
  if (kind == ColumnKind::kText) return GetTextRule(json, name, tensors);
  if (kind == ColumnKind::kDate) return GetDate(json);
  if (kind == ColumnKind::kNumber) {
    return std::visit([](const auto& rule) -> decltype(FeatureColumn::rule) { return rule; },
                      GetNumber(json));
  }
  if (kind == ColumnKind::kSymbols) {
    SymbolsEncoder rule{json.at("length"), json.at("alphabet"), json.at("even")};
    if (rule.length > SymbolsEncoder::kLongest || rule.alphabet.empty()) {
      Fail("its symbols are not sound");
    }
    return rule;
  }
  if (kind == ColumnKind::kImage) return GetImage(json);
  if (kind == ColumnKind::kDense) return GetDense(json);
  if (kind == ColumnKind::kSparse) {
    const auto& indices = ValuesOf<std::uint32_t>(tensors, name + ".indices");
    const auto& factors = ValuesOf<float>(tensors, name + ".factors");
    if (factors.empty() || factors.size() < indices.size() ||
        std::ranges::adjacent_find(indices, std::greater_equal()) != indices.end()) {
      Fail("its indices are out of order");
    }
    const bool selected = json.value("selected", false);
    if (!json.contains("width")) return SparseEncoder(indices, factors, std::nullopt, selected);
    const std::size_t width = json["width"];
    if (width > UINT32_MAX || (!indices.empty() && (indices[0] == 0 || indices.back() > width))) {
      Fail("its indices lie outside its width");
    }
    return SparseEncoder(indices, factors, width, selected);
  }
  CategoryEncoder rule{.levels = GetStrings(name + ".levels", tensors),
                       .spare = json.at("spare"),
                       .matcher = CategoryMatcher(json.value("exact", false))};
  if (rule.levels.empty() || rule.spare > INT32_MAX) {
    Fail("a category has no sound number of inputs");
  }
  if (const Json& gap = json.at("gap_level"); !gap.is_null()) {
    rule.missing_code = gap;
    if (rule.missing_code >= rule.levels.size()) Fail("a category's gap is none of its levels");
  }
  return rule;
}

ColumnKind KindNamed(const std::string& name) {
  for (int kind = 0; kind <= static_cast<int>(ColumnKind::kIgnored); ++kind) {
    if (Name(static_cast<ColumnKind>(kind)) == name) return static_cast<ColumnKind>(kind);
  }
  Fail("a column has the unknown kind {}", Quoted(name));
}

std::string InputName(std::size_t index) { return fmt::format("input.{}", index); }
std::string ErrorsName(std::size_t target) { return fmt::format("target.{}.errors", target); }
std::string ClassesName(std::size_t index) { return fmt::format("target.{}.classes", index); }

void PutProfiles(const InputEncoder& inputs, Tensors& tensors) {
  std::vector<double> deciles;
  std::vector<double> shares;
  for (const FeatureColumn& input : inputs.features) {
    Append(deciles, input.distribution.value_or(ColumnDistribution()).deciles);
    Append(shares, input.distribution.value_or(ColumnDistribution()).shares);
  }
  tensors["inputs.deciles"] = {{inputs.features.size(), ColumnDistribution().deciles.size()},
                               std::move(deciles)};
  tensors["inputs.shares"] = {{inputs.features.size(), ColumnDistribution().shares.size()},
                              std::move(shares)};
}

void GetProfiles(const Tensors& tensors, InputEncoder& inputs) {
  ColumnDistribution profile;
  const std::size_t count = inputs.features.size();
  const double* deciles =
      ValuesOf<double>(tensors, "inputs.deciles", {count, profile.deciles.size()}).data();
  const double* shares =
      ValuesOf<double>(tensors, "inputs.shares", {count, profile.shares.size()}).data();
  for (FeatureColumn& input : inputs.features) {
    deciles = std::ranges::copy_n(deciles, profile.deciles.size(), profile.deciles.begin()).in;
    shares = std::ranges::copy_n(shares, profile.shares.size(), profile.shares.begin()).in;
    const auto [least, most] = std::ranges::minmax(profile.shares);
    const bool wild_date =
        std::holds_alternative<DateEncoder>(input.rule) &&
        std::ranges::any_of(profile.deciles, [](double x) { return std::abs(x) > 1e12; });
    if (least < 0 || most > 1 || wild_date || !std::ranges::is_sorted(profile.deciles)) {
      Fail("a column's profile is not sound");
    }

    if (input.CanHaveDistribution()) input.distribution = profile;
  }
}

}  // namespace

std::string PutSchema(const Preprocessor& model, Tensors& tensors) {
  const Habits& habits = model.habits;
  Json schema = {{"has_header", habits.has_header},
                 {"has_further_headers", habits.has_further_headers},
                 {"delimiter", std::string{habits.delimiter}},
                 {"decimal", nullptr},
                 {"missing", habits.style.missing},
                 {"merge_spellings", habits.merge_spellings}};
  if (habits.style.decimal) {
    schema["decimal"] = habits.style.decimal == DecimalMark::kComma ? "," : ".";
  }
  if (const std::optional<LetterWindow>& window = habits.window) {
    schema["window"] = {
        {"column", window->column}, {"size", window->size}, {"aligned", window->aligned}};
  }
  std::size_t input = 0;
  for (const ColumnInfo& column : model.info.columns) {
    Json entry = Json::object();
    if (IsInput(column.kind)) {
      entry = PutRule(model.inputs.features[input], InputName(input), tensors);
      if (const ValueRange& range = model.inputs.features[input].range; !range.empty()) {
        entry["range"] = {range.low, range.high};
      }
      if (const std::string& unit = model.inputs.features[input].unit; !unit.empty()) {
        entry["unit"] = unit;
      }
      ++input;
    }
    entry.update({{"name", column.name},
                  {"kind", Name(column.kind)},
                  {"gaps", column.gaps},
                  {"detail", column.detail}});
    schema["columns"].push_back(std::move(entry));
  }
  if (model.inputs.shared_text)
    schema["pool"] = PutTextRule(*model.inputs.shared_text, "pool", tensors);
  for (std::size_t i = 0; i < model.targets.size(); ++i) {
    const TargetEncoder& target = model.targets[i];
    if (target.one_class) {
      schema["targets"].push_back({{"task", "one-class"}});
      continue;
    }
    if (!target.classes.empty()) PutStrings(ClassesName(i), target.classes, tensors);
    schema["targets"].push_back({{"name", target.column},
                                 {"task", target.classes.empty() ? "regression" : "classification"},
                                 {"scaler", PutScaler(target.scaler)},
                                 {"baseline", target.baseline}});
    if (target.unit) schema["targets"].back()["unit"] = *target.unit;
    PutCalibration(model.info.targets[i], i, schema["targets"].back(), tensors);
  }
  PutProfiles(model.inputs, tensors);
  return schema.dump();
}

void GetSchema(std::string_view text, const Tensors& tensors, Preprocessor& model) {
  const Json schema = Json::parse(text);
  Habits& habits = model.habits;
  habits.has_header = schema.at("has_header");
  habits.has_further_headers = schema.at("has_further_headers");
  habits.delimiter = schema.at("delimiter").get<std::string>()[0];
  if (const Json& mark = schema.at("decimal"); !mark.is_null()) {
    habits.style.decimal = mark == "," ? DecimalMark::kComma : DecimalMark::kPoint;
  }
  schema.at("missing").get_to(habits.style.missing);
  habits.merge_spellings = schema.value("merge_spellings", true);
  Dictionary names;
  for (const Json& entry : schema.at("columns")) {
    const ColumnInfo column{entry.at("name"), KindNamed(entry.at("kind")), entry.at("gaps"),
                            entry.at("detail")};
    if (names.Add(column.name) != model.info.columns.size()) Fail("two columns have one name");
    model.info.columns.push_back(column);
    if (!IsInput(column.kind)) continue;
    const std::string name = InputName(model.inputs.features.size());
    model.inputs.features.push_back({column.name, GetRule(column.kind, entry, name, tensors)});
    for (const double end : entry.value("range", Json::array())) {
      model.inputs.features.back().range.Add(end);
    }
    model.inputs.features.back().unit = entry.value("unit", "");
  }
  if (schema.contains("window")) habits.window = GetWindow(schema["window"], model.info.columns);
  GetProfiles(tensors, model.inputs);
  if (model.inputs.TextColumns().size() > 1) {
    model.inputs.shared_text = GetTextRule(schema.at("pool"), "pool", tensors);
  }
  for (const Json& entry : schema.at("targets")) {
    TargetInfo& info = model.info.targets.emplace_back();
    if (entry.at("task") == "one-class") {
      model.targets.push_back(TargetEncoder::OneClass());
      continue;
    }
    TargetEncoder target{.column = entry.at("name"), .scaler = GetScaler(entry.at("scaler"))};
    entry.at("baseline").get_to(target.baseline);
    if (entry.contains("unit")) target.unit = entry["unit"].get<std::string>();
    if (entry.at("task") == "classification") {
      target.classes = GetStrings(ClassesName(model.targets.size()), tensors);
      if (target.classes.size() < 2) Fail("a target has fewer than two classes");
    }
    if (target.baseline.size() != target.Output().Width()) {
      Fail("a target's baseline does not match its classes");
    }

    info.classes = target.classes;
    GetCalibration(entry, model.targets.size(), tensors, info);
    model.targets.push_back(std::move(target));
  }
  if (model.inputs.Shape().Width() == 0 || model.targets.empty()) {
    Fail("it has no input or no target");
  }
}

void PutCalibration(const TargetInfo& target, std::size_t index, Json& entry, Tensors& tensors) {
  if (target.threshold) {
    entry["threshold"] = {{"class", target.threshold->of_class},
                          {"probability", target.threshold->probability}};
  }
  if (!target.errors.empty()) tensors[ErrorsName(index)] = VectorTensor(target.errors);
}

void GetCalibration(const Json& entry, std::size_t index, const Tensors& tensors,
                    TargetInfo& target) {
  target.threshold.reset();
  if (entry.contains("threshold")) {
    target.threshold = {entry["threshold"].at("class"), entry["threshold"].at("probability")};
    if (target.classes.size() != 2 || target.threshold->of_class > 1) {
      Fail("a threshold is not for one of two classes");
    }
  }
  const std::string name = ErrorsName(index);
  target.errors = tensors.contains(name) ? ValuesOf<double>(tensors, name) : std::vector<double>();
}

}  // namespace lamella
