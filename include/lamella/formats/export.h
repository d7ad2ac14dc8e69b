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

// The options of `lamella export`.
struct ExportOptions {
  std::optional<ExportFormat> format;  // by default, as the file's extension says
  std::string prefix;     // of the identifiers in a C export; by default the file's name
  bool quantize = false;  // whether to store a net's weights as 8-bit integers
  // Further outputs for each regression target, as in PredictOptions.
  std::optional<double> interval;
  std::vector<double> quantiles;
  // A file of rows on which to measure what `quantize` costs in score, or which a LIBSVM export
  // converts for svm-predict.
  std::string data;
  ReadOptions read;  // how to read `data`

  std::vector<Option> Declare();  // binds every field but `read`
};

// The files that an export wrote, and what the user should know about them.
struct Exported {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> findings;  // sentences, such as how much memory the C code needs
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// Writes the file and its companions, such as a C header. No file appears until all are ready.
// Throws UsageError if the format cannot express the model. The second overload takes a table in
// place of ExportOptions::data.
Exported Export(const Model& model, const std::filesystem::path& path,
                const ExportOptions& options = {}, const Control& control = {});
Exported Export(const Model& model, const std::filesystem::path& path, const ExportOptions& options,
                const Table& rows, const Control& control = {});

// Converts rows to the arrays that the model's ONNX or C export takes, leaving out any recurrent
// state. A program needs this only to tokenize free text; it can build the other inputs itself.
std::vector<ExportInput> ExportInputsFor(const Model& model, const Table& rows);

}  // namespace lamella
