#include "pipeline/model/io/schema.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/letter_window.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

// Loads a sliding window over letters, whose own columns must be the last of `columns`.
LetterWindow GetWindow(const Json& json, std::span<const ColumnInfo> columns) {
  LetterWindow window{json.at("column"), json.at("size"), json.at("aligned")};
  if (window.size % 2 == 0 || window.size >= columns.size() ||
      !std::ranges::equal(ColumnsOf(window), columns.last(window.size), {}, {},
                          &ColumnInfo::name)) {
    Fail("its window does not match its columns");
  }
  return window;
}

std::string InputName(std::size_t index) { return fmt::format("input.{}", index); }
std::string ErrorsName(std::size_t target) { return fmt::format("target.{}.errors", target); }
std::string ClassesName(std::size_t index) { return fmt::format("target.{}.classes", index); }

// Saves the deciles and the bin frequencies of all the input columns, as two tensors.
void PutDistributions(const InputEncoder& inputs, Tensors& tensors) {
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

void GetDistributions(const Tensors& tensors, InputEncoder& inputs) {
  ColumnDistribution distribution;
  const std::size_t count = inputs.features.size();
  const double* deciles =
      ValuesOf<double>(tensors, "inputs.deciles", {count, distribution.deciles.size()}).data();
  const double* shares =
      ValuesOf<double>(tensors, "inputs.shares", {count, distribution.shares.size()}).data();
  for (FeatureColumn& input : inputs.features) {
    deciles =
        std::ranges::copy_n(deciles, distribution.deciles.size(), distribution.deciles.begin()).in;
    shares =
        std::ranges::copy_n(shares, distribution.shares.size(), distribution.shares.begin()).in;
    const auto [least, most] = std::ranges::minmax(distribution.shares);
    const bool wild_date =
        input.encoder->date_form() != nullptr &&
        std::ranges::any_of(distribution.deciles, [](double x) { return std::abs(x) > 1e12; });
    if (least < 0 || most > 1 || wild_date || !std::ranges::is_sorted(distribution.deciles)) {
      Fail("a column's distribution is not sound");
    }

    if (input.encoder->has_distribution()) input.distribution = distribution;
  }
}

}  // namespace

std::string PutSchema(const Preprocessor& preprocessor, Tensors& tensors) {
  const Habits& habits = preprocessor.habits;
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
  for (const ColumnInfo& column : preprocessor.info.columns) {
    Json entry = Json::object();
    if (IsInput(column.kind)) {
      entry = preprocessor.inputs.features[input].encoder->Save(InputName(input), tensors);
      if (const ValueRange& range = preprocessor.inputs.features[input].range; !range.empty()) {
        entry["range"] = {range.low, range.high};
      }
      ++input;
    }
    entry.update({{"name", column.name},
                  {"kind", Name(column.kind)},
                  {"gaps", column.gaps},
                  {"detail", column.detail}});
    schema["columns"].push_back(std::move(entry));
  }
  if (preprocessor.inputs.shared_text)
    schema["pool"] = preprocessor.inputs.shared_text->Save("pool", tensors);
  for (std::size_t i = 0; i < preprocessor.targets.size(); ++i) {
    const TargetEncoder& target = preprocessor.targets[i];
    if (target.one_class) {
      schema["targets"].push_back({{"task", "one-class"}});
      continue;
    }
    if (!target.classes.empty()) SaveStrings(ClassesName(i), target.classes, tensors);
    schema["targets"].push_back({{"name", target.column},
                                 {"task", target.classes.empty() ? "regression" : "classification"},
                                 {"scaler", SaveScaler(target.scaler)},
                                 {"baseline", target.baseline}});
    if (target.unit) schema["targets"].back()["unit"] = *target.unit;
    PutCalibration(preprocessor.info.targets[i], i, schema["targets"].back(), tensors);
  }
  PutDistributions(preprocessor.inputs, tensors);
  return schema.dump();
}

void GetSchema(std::string_view text, const Tensors& tensors, Preprocessor& preprocessor) {
  const Json schema = Json::parse(text);
  Habits& habits = preprocessor.habits;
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
    const ColumnInfo column{entry.at("name"), ColumnKindNamed(entry.at("kind").get<std::string>()),
                            entry.at("gaps"), entry.at("detail")};
    if (names.Add(column.name) != preprocessor.info.columns.size())
      Fail("two columns have one name");
    preprocessor.info.columns.push_back(column);
    if (!IsInput(column.kind)) continue;
    const std::string name = InputName(preprocessor.inputs.features.size());
    preprocessor.inputs.features.push_back(
        {column.name, EncoderTypeOf(column.kind).load({entry, name, tensors})});
    for (const double end : entry.value("range", Json::array())) {
      preprocessor.inputs.features.back().range.Add(end);
    }
  }
  if (schema.contains("window"))
    habits.window = GetWindow(schema["window"], preprocessor.info.columns);
  GetDistributions(tensors, preprocessor.inputs);
  if (preprocessor.inputs.TextColumns().size() > 1) {
    preprocessor.inputs.shared_text = TextEncoder::Load({schema.at("pool"), "pool", tensors});
  }
  for (const Json& entry : schema.at("targets")) {
    TargetInfo& info = preprocessor.info.targets.emplace_back();
    if (entry.at("task") == "one-class") {
      preprocessor.targets.push_back(TargetEncoder::OneClass());
      continue;
    }
    TargetEncoder target{.column = entry.at("name"), .scaler = LoadScaler(entry.at("scaler"))};
    entry.at("baseline").get_to(target.baseline);
    if (entry.contains("unit")) target.unit = entry["unit"].get<std::string>();
    if (entry.at("task") == "classification") {
      target.classes = LoadStrings(ClassesName(preprocessor.targets.size()), tensors);
      if (target.classes.size() < 2) Fail("a target has fewer than two classes");
    }
    if (target.baseline.size() != target.Output().Width()) {
      Fail("a target's baseline does not match its classes");
    }

    info.classes = target.classes;
    GetCalibration(entry, preprocessor.targets.size(), tensors, info);
    preprocessor.targets.push_back(std::move(target));
  }
  if (preprocessor.inputs.Shape().Width() == 0 || preprocessor.targets.empty()) {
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
