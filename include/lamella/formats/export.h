#pragma once

// Export writes a model for use without Lamella, as ONNX, C source or LIBSVM's files. The ONNX and
// C exports include the model's preprocessing. docs/export.md describes the files.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/features/export_input.h"
#include "lamella/pipeline/model.h"

namespace lamella {

enum class ExportFormat { kOnnx, kC, kLibsvm };

// The options of `lamella export`. The help text in Declare() describes each.
struct ExportOptions {
  std::optional<ExportFormat> format;  // by default, as the file's extension says
  std::string prefix;
  bool quantize = false;
  std::string data;
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

// The files that an export wrote, and what the user should know about them.
struct Exported {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> findings;  // sentences, such as on the memory that it needs
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// Writes the file and any companion files, but only once all are ready. Throws UsageError if the
// format cannot express the model. The second overload takes a table in place of
// ExportOptions::data.
Exported Export(const Model& model, const std::filesystem::path& path,
                const ExportOptions& options = {}, const Control& control = {});
Exported Export(const Model& model, const std::filesystem::path& path, const ExportOptions& options,
                const Table& rows, const Control& control = {});

// Returns the inputs that the model's ONNX or C export takes for these rows, except for a recurrent
// state. Only text columns require this function, since a program can build the other inputs
// itself.
std::vector<ExportInput> ExportInputsFor(const Model& model, const Table& rows);

}  // namespace lamella
