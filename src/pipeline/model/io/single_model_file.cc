#include "pipeline/model/io/single_model_file.h"

#include <array>

#include "base/append.h"
#include "data/letter_window.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "pipeline/model/io/calibration_file.h"
#include "pipeline/model/registry.h"
#include "pipeline/model/single_model.h"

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
std::string ClassesName(std::size_t index) { return fmt::format("target.{}.classes", index); }

// Saves the deciles and the bin frequencies of all the input columns, as two tensors.
void PutDistributions(const InputEncoder& inputs, Tensors& tensors) {
  std::vector<double> deciles;
  std::vector<double> shares;
  ColumnDistribution own;
  for (const FeatureColumn& input : inputs.features) {
    own = input.distribution.value_or(ColumnDistribution());
    Append(deciles, own.deciles);
    Append(shares, own.shares);
  }
  tensors["inputs.deciles"] = {{inputs.features.size(), own.deciles.size()}, std::move(deciles)};
  tensors["inputs.shares"] = {{inputs.features.size(), own.shares.size()}, std::move(shares)};
}

void GetDistributions(const Tensors& tensors, InputEncoder& inputs) {
  ColumnDistribution distribution;
  auto& [deciles, shares] = distribution;
  const std::size_t count = inputs.features.size();
  const auto& all_deciles = ValuesOf<double>(tensors, "inputs.deciles", {count, deciles.size()});
  const auto& all_shares = ValuesOf<double>(tensors, "inputs.shares", {count, shares.size()});
  for (std::size_t i = 0; i < count; ++i) {
    FeatureColumn& input = inputs.features[i];
    std::copy_n(&all_deciles[i * deciles.size()], deciles.size(), deciles.begin());
    std::copy_n(&all_shares[i * shares.size()], shares.size(), shares.begin());
    const auto [least, most] = std::ranges::minmax(shares);
    const bool wild_date =
        input.encoder->date_form() != nullptr &&
        std::ranges::any_of(deciles, [](double x) { return std::abs(x) > 1e12; });
    if (least < 0 || most > 1 || wild_date || !std::ranges::is_sorted(deciles)) {
      Fail("a column's distribution is not sound");
    }
    if (input.encoder->has_distribution()) input.distribution = distribution;
  }
}

constexpr std::array<std::string_view, 4> kUnits = {"number", "second", "weekday", "month"};
constexpr std::array<std::string_view, 3> kOrders = {"dmy", "mdy", "ymd"};

constexpr std::array<std::string_view, 2> kLabelled = {"sequence", "step"};

constexpr std::array<std::string_view, 4> kDaysOfMonth = {"origin", "last", "last weekday",
                                                          "first weekday"};

constexpr const char* kTrainingLosses = "losses.training";
constexpr const char* kValidationLosses = "losses.validation";
constexpr const char* kSeen = "seen.bits";
constexpr const char* kTracedEpochs = "trace.epochs";

std::string NameOfChart(std::size_t index) { return fmt::format("trace.{}", index); }

// Saves the charts of --trace. Returns their titles and legends, and adds their values to
// `tensors`.
Json PutHistory(const History& history, Tensors& tensors) {
  tensors[kTracedEpochs] = VectorTensor(history.epochs);
  Json charts = Json::array();
  for (const auto& [title, lines, values] : history.charts) {
    tensors[NameOfChart(charts.size())] = {{history.epochs.size(), lines.size()}, values};
    charts.push_back({{"title", title}, {"lines", lines}});
  }
  return charts;
}

History GetHistory(const Json& charts, const Tensors& tensors) {
  History history{ValuesOf<double>(tensors, kTracedEpochs)};
  for (const Json& json : charts) {
    History::Chart chart{json.at("title"), json.at("lines")};
    chart.values = ValuesOf<double>(tensors, NameOfChart(history.charts.size()),
                                    {history.epochs.size(), chart.lines.size()});
    history.charts.push_back(std::move(chart));
  }
  return history;
}

Json PutRegression(const RegressionSpec& spec) {
  Json json = {{"family", Name(spec.family)}};
  if (spec.components > 0) json["components"] = spec.components;
  if (spec.power) json["power"] = *spec.power;
  return json;
}

RegressionSpec GetRegression(const Json& json) {
  RegressionSpec spec{Among<DistributionFamily>(kFamilyNames, json.at("family")),
                      json.value("components", std::size_t{0})};
  if (json.contains("power")) spec.power = json["power"].get<double>();
  return spec;
}

// Returns the JSON of the key `schema`: the training file's dialect, the columns with their
// encoders, and the targets. Their tensors are added to `tensors`.
std::string PutSchema(const Preprocessor& preprocessor, Tensors& tensors) {
  const auto& [features, shared_text] = preprocessor.inputs;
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
      entry = features[input].encoder->Save(InputName(input), tensors);
      const ValueRange& range = features[input++].range;
      if (!range.empty()) entry["range"] = {range.low, range.high};
    }
    entry.update({{"name", column.name},
                  {"kind", Name(column.kind)},
                  {"gaps", column.gaps},
                  {"detail", column.detail}});
    schema["columns"].push_back(std::move(entry));
  }
  if (shared_text) schema["pool"] = shared_text->Save("pool", tensors);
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
    if (target.regression != RegressionSpec()) {
      schema["targets"].back()["distribution"] = PutRegression(target.regression);
    }
    if (target.unit) schema["targets"].back()["unit"] = *target.unit;
    PutCalibration(preprocessor.info.targets[i], schema["targets"].back());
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
  std::vector<ColumnInfo>& columns = preprocessor.info.columns;
  std::vector<FeatureColumn>& features = preprocessor.inputs.features;
  Dictionary names;
  for (const Json& entry : schema.at("columns")) {
    const ColumnInfo column{entry.at("name"), ColumnKindNamed(entry.at("kind").get<std::string>()),
                            entry.at("gaps"), entry.at("detail")};
    if (names.Add(column.name) != columns.size()) Fail("two columns have one name");
    columns.push_back(column);
    if (!IsInput(column.kind)) continue;
    const std::string name = InputName(features.size());
    features.push_back({column.name, EncoderTypeOf(column.kind).load({entry, name, tensors})});
    for (const double end : entry.value("range", Json::array())) features.back().range.Add(end);
  }
  if (schema.contains("window")) habits.window = GetWindow(schema["window"], columns);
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
    if (entry.contains("distribution")) target.regression = GetRegression(entry["distribution"]);
    if (entry.contains("unit")) target.unit = entry["unit"].get<std::string>();
    if (entry.at("task") == "classification") {
      target.classes = LoadStrings(ClassesName(preprocessor.targets.size()), tensors);
      if (target.classes.size() < 2) Fail("a target has fewer than two classes");
    }
    if (target.baseline.size() != std::max<std::size_t>(target.classes.size(), 1)) {
      Fail("a target's baseline does not match its classes");
    }

    info.classes = target.classes;
    info.distribution.family = target.regression.family;
    GetCalibration(entry, info);
    preprocessor.targets.push_back(std::move(target));
  }
  if (preprocessor.inputs.Shape().Width() == 0 || preprocessor.targets.empty()) {
    Fail("it has no input or no target");
  }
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

}  // namespace

Safetensors SingleModel::Save() const {
  const ModelInfo& info = preprocessor.info;
  Safetensors file{.tensors = predictor->Save()};
  extrapolation.Save(file.tensors);
  Json training = {
      {"seed", info.seed}, {"rows", info.training_rows}, {"stop_reason", info.stop_reason}};
  if (!info.preparation.empty()) training["preparation"] = info.preparation;
  if (!info.tags.empty()) training["tags"] = info.tags;
  if (!preprocessor.seen.bits.empty()) {
    training["seen"] = {{"every", preprocessor.seen.every},
                        {"twins", preprocessor.seen.duplicate_fraction}};
    file.tensors[kSeen] = VectorTensor(preprocessor.seen.bits);
  }
  if (!info.curves.training.empty()) {
    file.tensors[kTrainingLosses] = VectorTensor(info.curves.training);
    file.tensors[kValidationLosses] = VectorTensor(info.curves.validation);
  }
  if (!info.curves.history.charts.empty()) {
    training["trace"] = PutHistory(info.curves.history, file.tensors);
  }
  file.metadata = {{"learner", info.learner},
                   {"options", Json(info.settings).dump()},
                   {"schema", PutSchema(preprocessor, file.tensors)},
                   {"training", training.dump()}};
  if (preprocessor.sequences) file.metadata["sequences"] = PutSequences(*preprocessor.sequences);
  return file;
}

Preprocessor LoadPreprocessor(Safetensors& file) {
  Preprocessor preprocessor;
  GetSchema(file.metadata["schema"], file.tensors, preprocessor);
  if (file.metadata.contains("sequences")) {
    preprocessor.sequences = GetSequences(file.metadata["sequences"]);
  }
  ModelInfo& info = preprocessor.info;
  info.learner = file.metadata["learner"];
  Json::parse(file.metadata["options"]).get_to(info.settings);
  const Json training = Json::parse(file.metadata["training"]);
  info.seed = training.at("seed");
  info.training_rows = training.at("rows");
  info.stop_reason = training.at("stop_reason");
  info.preparation = training.value("preparation", Settings());
  info.tags = training.value("tags", Settings());
  if (training.contains("seen")) {
    preprocessor.seen = {ValuesOf<std::uint8_t>(file.tensors, kSeen), training["seen"].at("every"),
                         training["seen"].at("twins")};
    if (preprocessor.seen.every == 0) Fail("its sketch of the training rows covers none");
  }
  if (file.tensors.contains(kTrainingLosses)) {
    info.curves = {ValuesOf<double>(file.tensors, kTrainingLosses),
                   ValuesOf<double>(file.tensors, kValidationLosses)};
  }
  if (training.contains("trace")) info.curves.history = GetHistory(training["trace"], file.tensors);
  return preprocessor;
}

std::unique_ptr<const Predictor> LoadPredictor(const Safetensors& file, Preprocessor& preprocessor,
                                               const KernelFunction& kernel) {
  const ModelInfo& info = preprocessor.info;
  const bool custom = info.settings.contains("kernel") && info.settings.at("kernel") == "custom";
  const auto learner = MakeLearner(info.learner, info.settings, custom ? kernel : nullptr);
  const bool stateful = learner->As<SequenceLearner>() != nullptr;
  if (preprocessor.series ? preprocessor.sequences || preprocessor.IsStateful() != stateful
                          : preprocessor.sequences && !stateful) {
    Fail("its learner does not go with the way that it takes its rows");
  }
  for (const TargetEncoder& target : preprocessor.targets) {
    if (target.classes.empty() && target.regression != learner->traits().encoding.regression) {
      Fail("a target's distribution is not the one that its learner predicts");
    }
  }
  preprocessor.kernel_matrix = learner->traits().TakesKernelMatrix();
  return learner->Restore(preprocessor.inputs.ShapeWithColumns(),
                          preprocessor.OutputSpecsOfTargets(), file.tensors);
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

}  // namespace lamella
