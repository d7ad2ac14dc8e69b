#include "pipeline/model/open_data.h"

#include <algorithm>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/readers/registry.h"

namespace lamella {
namespace {

// Returns names for the fields of a file, for a model that knows its columns only by position. The
// file must have the training file's columns: all of them, or only the features, or all but the
// targets.
std::vector<std::string> NamesByPosition(const ModelSchema& model, std::size_t derived,
                                         const Source& source) {
  const std::optional<LetterWindow>& window = model.habits.window;
  if (window && source.fields.size() == 1) return {window->column};
  const auto columns =
      std::span(model.info.columns)
          .first(model.info.columns.size() - (window ? window->size : 0) - derived);
  std::vector<std::string> names;
  for (const auto wanted : {+[](ColumnKind) { return true; }, IsFeature,
                            +[](ColumnKind kind) { return kind != ColumnKind::kTarget; }}) {
    names.clear();
    for (const ColumnInfo& column : columns) {
      if (wanted(column.kind) || (window && column.name == window->column)) {
        names.push_back(column.name);
      }
    }
    if (names.size() == source.fields.size()) break;
  }
  if (names.size() != source.fields.size()) {
    Fail(
        "{} ({}) has {}. The model was trained without a header, so it needs the same {} in the "
        "same order, or {} without the target",
        source.name, source.description, Count(source.fields.size(), "column"), columns.size(),
        names.size());
  }
  return names;
}

// Returns names for the fields of a folder of images. Its paths and labels take the names of the
// model's image column and target.
std::vector<std::string> NamesInFolder(const ModelSchema& model, const Source& source) {
  std::vector<std::string> names = source.fields;
  const auto image = std::ranges::find(model.info.columns, ColumnKind::kImage, &ColumnInfo::kind);
  if (image != model.info.columns.end()) names[0] = image->name;
  if (names.size() > 1 && !model.targets[0].one_class) names[1] = model.targets[0].column;
  return names;
}

}  // namespace

ColumnRequest::ColumnRequest(const ModelSchema& of, std::span<const InputEncoder* const> encoders)
    : schema(of) {
  for (const InputEncoder* encoder : encoders) {
    for (const FeatureColumn& input : encoder->features) {
      columns[input.encoder->read_mode()].push_back(input.column);
      header.push_back(input.column);
      sparse |= input.encoder->sparse() != nullptr;
    }
  }
  if (schema.habits.window) header = {schema.habits.window->column};
  if (!schema.sequences) return;
  columns[ReadMode::kText].push_back(schema.sequences->column);
  if (schema.sequences->clock) Append(columns[ReadMode::kText], schema.sequences->clock->columns);
}

std::unique_ptr<Reader> OpenData(const ColumnRequest& request, const std::filesystem::path& data,
                                 ReadOptions options) {
  const ModelSchema& schema = request.schema;
  ExpectedSchema expected{.like = schema.habits};
  if (schema.habits.has_header) expected.names = request.header;
  if (request.sparse && !options.format) options.format = Format::kLibsvm;
  std::unique_ptr<Reader> reader = Reader::Open(data, options, expected);
  if (TraitsOf(reader->source()).rows_are_files) {
    reader->Rename(NamesInFolder(schema, reader->source()));
  } else if (!schema.habits.has_header) {
    reader->Rename(NamesByPosition(schema, request.derived, reader->source()));
  }
  if (schema.habits.window) reader->SetLetterWindow(*schema.habits.window);
  if (request.derived == 0) schema.RequireInputs(reader->source());
  reader->ReadAllAs(ReadMode::kSkip);
  // Text comes last and so wins, because it serves ensemble members that disagree about a column.
  static_assert(ReadMode::kNumber < ReadMode::kZeroOrOne && ReadMode::kZeroOrOne < ReadMode::kText);
  for (const auto& [mode, names] : request.columns) reader->ReadAs(mode, names);
  return reader;
}

std::unique_ptr<Reader> OpenLabelled(ColumnRequest request, const std::filesystem::path& data,
                                     const ReadOptions& options, const std::string& weight) {
  std::vector<std::string> targets;
  for (const TargetEncoder& target : request.schema.targets) {
    if (target.one_class) continue;
    targets.push_back(target.column);
    const ReadMode mode = target.Output().is_classification() ? ReadMode::kText : ReadMode::kNumber;
    request.columns[mode].push_back(target.column);
  }
  std::unique_ptr<Reader> reader = OpenData(request, data, options);
  reader->Require(targets, "which is the target");
  if (!weight.empty()) reader->ReadAs(ReadMode::kNumber, {&weight, 1});
  return reader;
}

}  // namespace lamella
