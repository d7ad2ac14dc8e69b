#pragma once

// Opens a data file for a fitted model. The model states the columns that it needs in a
// ColumnRequest, and the reader then parses those columns as training did and skips the others.

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/readers/reader.h"
#include "features/input_encoder.h"
#include "pipeline/model/model_schema.h"

namespace lamella {

struct ColumnRequest {
  // Requests the columns that the encoders read, and those that order the schema's sequences.
  ColumnRequest(const ModelSchema& of, std::span<const InputEncoder* const> encoders);

  const ModelSchema& schema;
  std::map<ReadMode, std::vector<std::string>> columns;  // by how they are to be parsed
  std::vector<std::string> header;  // names by which the file's header row can be recognised
  bool sparse = false;  // whether to assume LIBSVM's format, as rows of zeros have no index:value
  std::size_t derived = 0;  // how many of the schema's last columns the model computes itself
};

// Opens a file to predict from. Throws Error if the file lacks an input column.
std::unique_ptr<Reader> OpenData(const ColumnRequest& request, const std::filesystem::path& data,
                                 ReadOptions options);

// Opens a file to score or train on, so it also reads the targets and, unless `weight` is empty,
// the column of sample weights.
std::unique_ptr<Reader> OpenLabelled(ColumnRequest request, const std::filesystem::path& data,
                                     const ReadOptions& options, const std::string& weight);

}  // namespace lamella
