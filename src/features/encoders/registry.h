#pragma once

// The registry of column kinds. An EncoderType says how one kind of input column is recognised in
// a table, how its ColumnEncoder is fitted, and how that is loaded from a model file. Each kind
// defines its EncoderType beside its encoder, and registry.cc lists them.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "features/encoders/column_encoder.h"
#include "features/encoding_spec.h"
#include "lamella/features/text_options.h"

namespace lamella {

class ColumnEvidence;
struct SavedEncoder;

// The most pixels across or down that images can be resized to.
inline constexpr std::size_t kLongestImageSide = 2048;

// What the learner and the user ask of the encoders.
struct EncoderOptions {
  bool scale = true;
  EncodingSpec spec;
  TextOptions text;
  std::vector<std::size_t> image_size;  // a width and perhaps a height; empty to follow the images
  std::optional<bool> colour;           // whether images keep three channels; empty to follow them
  // How many extra inputs a column gets for the terms, indices or categories that only come later
  // in a stream. Those share the extra inputs by their hash.
  std::size_t spare = 0;
  bool whole_width = false;  // whether the all-zero columns of a sparse matrix get inputs too
  std::function<void()> poll = [] {};  // called now and then while text is fitted; it may throw
};

// What an encoder is fitted on.
struct TrainingColumn {
  const Table& table;
  const Column& column;
  const Rows& rows;
  bool has_missing;  // whether any of those rows has a missing value
  const EncoderOptions& options;
};

struct EncoderType {
  ColumnKind kind;
  std::string_view name;  // in the model file and in reports
  ReadMode read_mode;     // for a column that the user declares to be of this kind

  // Returns nothing if the column is not of this kind. It may instead set the column aside, as an
  // id or a constant. The caller fills in the name.
  std::optional<ColumnInfo> (*detect)(ColumnEvidence& evidence);
  EncoderPtr (*fit)(const TrainingColumn& data);
  // Throws Error, or nlohmann's exception, unless the saved encoder is valid.
  EncoderPtr (*load)(const SavedEncoder& saved);
};

// All kinds of input column, in the order in which detection tries them.
std::span<const EncoderType* const> EncoderTypes();

// Requires IsInput(kind).
const EncoderType& EncoderTypeOf(ColumnKind kind);

// The inverse of Name(ColumnKind). Throws Error for an unknown name.
ColumnKind ColumnKindNamed(std::string_view name);

// Fits the encoder for a column on `rows`. Requires IsInput(info.kind).
FeatureColumn FitFeatureColumn(const Table& table, const Column& column, const ColumnInfo& info,
                               const Rows& rows, const EncoderOptions& options);

// The encoder of a dense column, on which that of images builds. `map` is the shape of the image
// that the values make up, if they make up one.
EncoderPtr MakeDenseEncoder(std::size_t width, const Scaler& scaler, std::optional<MapShape> map);

}  // namespace lamella
