#pragma once

// A model for use without Lamella, with all its preparation inside. docs/export.md describes the
// files.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/features/export_input.h"
#include "lamella/pipeline/model.h"

namespace lamella {

enum class ExportFormat { kOnnx, kC, kLibsvm };

struct ExportOptions {
  std::optional<ExportFormat> format;  // by default, as the file's extension says
  std::string prefix;
  bool quantize = false;
  std::string data;
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

struct Exported {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> findings;  // sentences, such as on the memory that it needs
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// Writes the file, and any that go beside it, only once all are ready. Throws UsageError if the
// format cannot express the model. The second takes a table in place of ExportOptions::data.
Exported Export(const Model& model, const std::filesystem::path& path,
                const ExportOptions& options = {}, const Control& control = {});
Exported Export(const Model& model, const std::filesystem::path& path, const ExportOptions& options,
                const Table& rows, const Control& control = {});

// The inputs of its ONNX or C export for these rows, but for a state. Only text needs this; a
// program can make the others itself.
std::vector<ExportInput> ExportInputsFor(const Model& model, const Table& rows);

}  // namespace lamella
