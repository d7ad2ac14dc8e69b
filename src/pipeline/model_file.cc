// A Model as the contents of a safetensors file. docs/model-file.md describes them.

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/fail.h"
#include "base/overloaded.h"
#include "base/strings.h"
#include "lamella/pipeline/model.h"
#include "pipeline/model_parts.h"
#include "pipeline/registry.h"
#include "pipeline/safetensors.h"

namespace lamella {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormatVersion = "1";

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
          {"tame_tails", scaler.tame_tails},
          {"gain", scaler.gain}};
}

Scaler GetScaler(const Json& json) {
  const Scaler scaler{json.at("centre"), json.at("scale"), json.at("tame_tails"), json.at("gain")};
  if (!(scaler.scale > 0)) Fail("a scale is not above zero");
  if (!(scaler.gain > 0 && scaler.gain <= 1)) Fail("a gain is not between 0 and 1");
  return scaler;
}

Json PutTextRule(const TextRule& rule, const std::string& name, Tensors& tensors) {
  PutStrings(name + ".terms", rule.terms, tensors);
  tensors[name + ".factors"] = VectorTensor(rule.factors);
  return {{"word_ngrams", rule.shape.words},
          {"char_ngrams", {rule.shape.shortest, rule.shape.longest}}};
}

Json PutRule(const InputRule& input, const std::string& name, Tensors& tensors) {
  return std::visit(
      Overloaded{[](const NumberRule& rule) -> Json {
                   return {{"scaler", PutScaler(rule.scaler)}, {"flag_gaps", rule.flag_gaps}};
                 },
                 [&](const CategoryRule& rule) -> Json {
                   PutStrings(name + ".levels", rule.levels, tensors);
                   return {
                       {"gap_level", rule.gap_level == kNoLevel ? Json() : Json(rule.gap_level)},
                       {"spare", rule.spare}};
                 },
                 [](const BinsRule& rule) -> Json {
                   return {{"edges", rule.edges}, {"flag_gaps", rule.flag_gaps}};
                 },
                 [&](const TextRule& rule) { return PutTextRule(rule, name, tensors); },
                 [](const DenseRule& rule) -> Json {
                   return {{"scaler", PutScaler(rule.scaler)}, {"width", rule.width}};
                 },
                 [&](const SparseRule& rule) {
                   tensors[name + ".indices"] = VectorTensor(rule.indices());
                   tensors[name + ".factors"] = VectorTensor(rule.factors());
                   return Json::object();
                 }},
      input.rule);
}

TextRule GetTextRule(const Json& json, const std::string& name, const Tensors& tensors) {
  const Json& characters = json.at("char_ngrams");
  TextRule rule{{json.at("word_ngrams"), characters.at(0), characters.at(1)},
                {},
                ValuesOf<float>(tensors, name + ".factors")};
  for (const std::string& term : GetStrings(name + ".terms", tensors)) rule.terms.Add(term);
  if (std::max(rule.shape.words, rule.shape.longest) > kLongestTerm ||
      rule.factors.size() < std::max<std::size_t>(rule.terms.size(), 1)) {
    Fail("the terms of a column do not fit their factors");
  }
  return rule;
}

decltype(InputRule::rule) GetRule(ColumnKind kind, const Json& json, const std::string& name,
                                  const Tensors& tensors) {
  if (kind == ColumnKind::kText) return GetTextRule(json, name, tensors);
  if (kind == ColumnKind::kNumber && json.contains("edges")) {
    BinsRule rule{json.at("edges"), json.at("flag_gaps")};
    if (!std::ranges::is_sorted(rule.edges)) Fail("its bins are out of order");
    return rule;
  }
  if (kind == ColumnKind::kNumber) {
    return NumberRule{GetScaler(json.at("scaler")), json.at("flag_gaps")};
  }
  if (kind == ColumnKind::kDense) {
    const DenseRule rule{json.at("width"), GetScaler(json.at("scaler"))};
    if (rule.width == 0 || rule.width > UINT32_MAX) Fail("a dense column has no sound width");
    return rule;
  }
  if (kind == ColumnKind::kSparse) {
    const auto& indices = ValuesOf<std::uint32_t>(tensors, name + ".indices");
    const auto& factors = ValuesOf<float>(tensors, name + ".factors");
    if (factors.empty() || factors.size() < indices.size() ||
        std::ranges::adjacent_find(indices, std::greater_equal()) != indices.end()) {
      Fail("its indices are out of order");
    }
    return SparseRule(indices, factors);
  }
  CategoryRule rule{.levels = GetStrings(name + ".levels", tensors), .spare = json.at("spare")};
  if (rule.levels.empty() || rule.spare > INT32_MAX) {
    Fail("a category has no sound number of inputs");
  }
  if (const Json& gap = json.at("gap_level"); !gap.is_null()) {
    rule.gap_level = gap;
    if (rule.gap_level >= rule.levels.size()) Fail("a category's gap is none of its levels");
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

Json PutSchema(const ModelParts& model, Tensors& tensors) {
  const Habits& habits = model.habits;
  Json schema = {{"has_header", habits.has_header},
                 {"delimiter", std::string{habits.delimiter}},
                 {"decimal", nullptr},
                 {"missing", habits.style.missing}};
  if (habits.style.decimal) {
    schema["decimal"] = habits.style.decimal == DecimalMark::kComma ? "," : ".";
  }
  std::size_t input = 0;
  for (const ColumnInfo& column : model.info.columns) {
    Json entry = Json::object();
    if (IsInput(column.kind)) {
      entry = PutRule(model.inputs.rules[input], InputName(input), tensors);
      ++input;
    }
    entry.update({{"name", column.name},
                  {"kind", Name(column.kind)},
                  {"gaps", column.gaps},
                  {"detail", column.detail}});
    schema["columns"].push_back(std::move(entry));
  }
  if (model.inputs.pool) schema["pool"] = PutTextRule(*model.inputs.pool, "pool", tensors);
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
    const TargetInfo& info = model.info.targets[i];
    if (info.threshold) {
      schema["targets"].back()["threshold"] = {{"class", info.threshold->of_class},
                                               {"probability", info.threshold->probability}};
    }
    if (!info.errors.empty()) tensors[ErrorsName(i)] = VectorTensor(info.errors);
  }
  return schema;
}

void GetSchema(const Json& schema, const Tensors& tensors, ModelParts& model) {
  Habits& habits = model.habits;
  habits.has_header = schema.at("has_header");
  habits.delimiter = schema.at("delimiter").get<std::string>()[0];
  if (const Json& mark = schema.at("decimal"); !mark.is_null()) {
    habits.style.decimal = mark == "," ? DecimalMark::kComma : DecimalMark::kPoint;
  }
  schema.at("missing").get_to(habits.style.missing);
  Dictionary names;
  for (const Json& entry : schema.at("columns")) {
    const ColumnInfo column{entry.at("name"), KindNamed(entry.at("kind")), entry.at("gaps"),
                            entry.at("detail")};
    if (names.Add(column.name) != model.info.columns.size()) Fail("two columns have one name");
    model.info.columns.push_back(column);
    if (!IsInput(column.kind)) continue;
    const std::string name = InputName(model.inputs.rules.size());
    model.inputs.rules.push_back({column.name, GetRule(column.kind, entry, name, tensors)});
  }
  if (model.inputs.TextColumns().size() > 1) {
    model.inputs.pool = GetTextRule(schema.at("pool"), "pool", tensors);
  }
  for (const Json& entry : schema.at("targets")) {
    TargetInfo& info = model.info.targets.emplace_back();
    if (entry.at("task") == "one-class") {
      model.targets.push_back(TargetEncoder::OneClass());
      continue;
    }
    TargetEncoder target{.column = entry.at("name"), .scaler = GetScaler(entry.at("scaler"))};
    entry.at("baseline").get_to(target.baseline);
    if (entry.at("task") == "classification") {
      target.classes = GetStrings(ClassesName(model.targets.size()), tensors);
      if (target.classes.size() < 2) Fail("a target has fewer than two classes");
    }
    if (target.baseline.size() != OutputWidth({target.classes.size()})) {
      Fail("a target's baseline does not match its classes");
    }

    if (entry.contains("threshold")) {
      info.threshold = {entry["threshold"].at("class"), entry["threshold"].at("probability")};
      if (target.classes.size() != 2 || info.threshold->of_class > 1) {
        Fail("a threshold is not for one of two classes");
      }
    }
    if (const std::string name = ErrorsName(model.targets.size()); tensors.contains(name)) {
      info.errors = ValuesOf<double>(tensors, name);
    }
    model.targets.push_back(std::move(target));
  }
  if (model.inputs.Shape().Width() == 0 || model.targets.empty()) {
    Fail("it has no input or no target");
  }
}

// Thrown past the handler that reports damage.
class FromLaterRelease : public Error {
 public:
  using Error::Error;
};

Model Parse(std::string_view bytes, std::string_view name, const KernelFunction& kernel) try {
  Safetensors file = Deserialize(bytes);
  if (file.metadata["format"] != "lamella") Fail("it is some other safetensors file");
  if (const std::string& version = file.metadata["format_version"]; version != kFormatVersion) {
    Fail<FromLaterRelease>("{} has format version {}, and this release reads {}; upgrade Lamella",
                           name, Quoted(version), kFormatVersion);
  }
  const auto model = std::make_shared<ModelParts>();
  GetSchema(Json::parse(file.metadata["schema"]), file.tensors, *model);
  ModelInfo& info = model->info;
  info.learner = file.metadata["learner"];
  Json::parse(file.metadata["options"]).get_to(info.settings);
  const Json training = Json::parse(file.metadata["training"]);
  info.seed = training.at("seed");
  info.training_rows = training.at("rows");
  info.stop_reason = training.at("stop_reason");
  const bool custom = info.settings.contains("kernel") && info.settings["kernel"] == "custom";
  const auto learner = MakeLearner(info.learner, info.settings, custom ? kernel : nullptr);
  model->kernel_matrix = learner->needs().kernel_matrix;
  model->Complete(learner->Restore(model->inputs.Shape(), model->ClassCounts(), file.tensors));
  return Model(model);
} catch (const FromLaterRelease&) {
  throw;
} catch (const Error& error) {
  Fail("{} is not a sound Lamella model: {}. Copy it again, or train it anew", name, error.what());
} catch (const Json::exception&) {
  Fail("{} is not a sound Lamella model: its header is malformed. Train it anew", name);
}

// Reads up to `size` more bytes.
void ReadMore(std::ifstream& file, std::size_t size, std::string& bytes) {
  const std::size_t had = bytes.size();
  bytes.resize(had + size);
  file.read(&bytes[had], static_cast<std::streamsize>(size));
  bytes.resize(had + file.gcount());
}

constexpr std::size_t kFirstBytes = 64;

}  // namespace

std::string Model::ToBytes() const {
  const ModelInfo& model = info();
  Safetensors file{.tensors = parts_->predictor->Save()};
  const Json training = {
      {"seed", model.seed}, {"rows", model.training_rows}, {"stop_reason", model.stop_reason}};
  file.metadata = {{"format", "lamella"},
                   {"format_version", std::string(kFormatVersion)},
                   {"learner", model.learner},
                   {"options", Json(model.settings).dump()},
                   {"schema", PutSchema(*parts_, file.tensors).dump()},
                   {"training", training.dump()}};
  return Serialize(file);
}

void Model::Save(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.Write(ToBytes());
  file.Commit();
}

Model Model::FromBytes(std::string_view bytes, const KernelFunction& kernel) {
  return Parse(bytes, "this", kernel);
}

Model Model::Load(const std::filesystem::path& path, const KernelFunction& kernel) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  ReadMore(file, kFirstBytes, bytes);
  if (!file.is_open() || file.bad()) {
    Fail("cannot read {}: {}", path.string(), std::generic_category().message(errno));
  }
  if (!LooksLikeSafetensors(bytes)) {
    Fail("{} is not a Lamella model; name a file that `lamella train` wrote", path.string());
  }
  std::error_code unknown;  // as for a pipe
  const std::size_t size = std::filesystem::file_size(path, unknown);
  if (!unknown) ReadMore(file, size, bytes);
  while (file) ReadMore(file, std::max<std::size_t>(bytes.size(), 1 << 20), bytes);
  return Parse(bytes, path.string(), kernel);
}

bool Model::IsModelFile(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return false;
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  ReadMore(file, kFirstBytes, bytes);
  return LooksLikeSafetensors(bytes);
}

}  // namespace lamella
