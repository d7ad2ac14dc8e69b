#pragma once

// The registry of input formats. A FormatType says how a file of one format is recognised and
// opened, and its FormatTraits say how the rest of the library must treat the table that it gives.
// Each reader defines its FormatType, and registry.cc lists them.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/readers/byte_stream.h"
#include "data/readers/reader.h"
#include "data/readers/text_stream.h"
#include "lamella/data/read.h"

namespace lamella {

// How much of the start of a text file is examined to guess its format and its dialect.
inline constexpr std::size_t kSniffedBytes = std::size_t{128} << 10;

// The columns in which the formats without named columns put labels, and the paths of images.
inline constexpr const char* kLabelColumn = "label";
inline constexpr const char* kImageColumn = "image";

struct FormatTraits {
  // The file defines its own columns, so options such as --time and --window can name them.
  bool named_columns = false;
  // Any labels are in kLabelColumn, which is the default target. Whole numbers there are classes,
  // however many there are.
  bool implicit_label = false;
  bool has_lines = false;       // messages give a row's line in the file, and not its number
  bool has_dialect = false;     // it takes --delimiter, --header and the like
  bool has_label_file = false;  // it takes --labels
  // The first column lists the files of a folder, and any second column has their classes.
  bool rows_are_files = false;
  const char* label_hint = "";  // how to supply labels that a file lacks
};

// A file or folder that is about to be read, while its format is still unknown. Recognisers may
// look at its start, and the chosen reader then takes over its stream.
class DataFile {
 public:
  // Throws Error if the file cannot be opened. "-" is standard input.
  DataFile(std::filesystem::path location, const ReadOptions& given, const ExpectedSchema& known);

  // The bytes of the file. It must not be a folder, and text() must not have been called.
  ByteStream& bytes() { return *bytes_; }
  // The file as text. Throws Error if it is of a known format that Lamella cannot read.
  TextStream& text();

  std::filesystem::path path;
  const ReadOptions& options;
  const ExpectedSchema& expected;
  std::string name;  // for messages
  std::string head;  // the first few bytes, after any gunzipping
  bool is_folder = false;
  bool gzipped = false;

 private:
  std::optional<ByteStream> bytes_;
  std::optional<TextStream> text_;
};

struct FormatType {
  Format format;
  std::string_view name;  // the value of --format; empty if the format is only ever recognised
  FormatTraits traits;
  bool (*recognise)(DataFile& file);
  std::unique_ptr<Reader> (*open)(DataFile& file);
};

// All the formats, in the order in which they are tried.
std::span<const FormatType* const> FormatTypes();

// The format that the options name, or else the first that recognises the file.
const FormatType& ChooseFormat(DataFile& file);

// A table that was built in memory has the traits of a delimited file.
const FormatTraits& TraitsOf(const Source& source);

// These two recognise common files that Lamella cannot read, such as Excel workbooks, Parquet and
// JSON. They throw an Error that names the format and says how to convert it. The first looks for
// magic bytes. The second looks for text formats, which a table could start like, so use it only if
// the user has not said how to read the file.
void RefuseForeignBytes(const std::string& file, std::string_view first_bytes);
void RefuseForeignText(const std::string& file, std::string_view first_lines);

}  // namespace lamella
