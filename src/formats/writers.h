#pragma once

// These are the writers of the export formats, among which export.cc chooses. Each returns the
// contents of its files. The ONNX and C writers translate the model's export program
// (ir/program.h), and the LIBSVM writer reads an SVM's support vectors.

#include <cstddef>
#include <string>
#include <string_view>

#include "pipeline/model/lowered_model.h"

namespace lamella {
namespace onnx {

// Returns an ONNX model that predicts a batch of rows. Throws Error if it would exceed the format's
// limit of 2 GB.
std::string Write(const ops::Program& program);

}  // namespace onnx

namespace c99 {

// Every generated header starts with this text, which marks it as safe to overwrite.
inline constexpr std::string_view kOpening = "/* A model from Lamella";

// The text of the two files, with upper estimates of the memory that the compiled code needs.
struct Files {
  std::string header;
  std::string source;
  std::size_t flash_bytes;
  std::size_t stack_bytes;
};

// Returns a C99 header and source file that need only libm, with a self-test. `prefix` must be a C
// identifier. Throws Interrupted if cancelled.
Files Write(const Model& model, const DistributionColumns& added, const ops::Program& program,
            const std::string& prefix, const std::string& header_name, const ThreadPool& pool);

}  // namespace c99

namespace libsvm {

struct Files {
  std::string model;
  // The range file for svm-scale -r. It is empty if svm-scale cannot reproduce the preprocessing.
  std::string range;
  std::string rows;  // preprocessed for svm-predict, with their labels if they have the target
  Diagnostics diagnostics;
};

// Converts an SVM, kernel or linear, and `rows` unless that is null. Throws UsageError, with the
// reason, if LIBSVM cannot express the model.
Files Write(const ModelImpl& model, const Table* rows, ThreadPool& pool);

}  // namespace libsvm
}  // namespace lamella
