// The signatures of common file formats that Lamella cannot read.

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "base/fail.h"
#include "base/strings.h"
#include "data/readers/registry.h"

namespace lamella {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExport = "save the table as CSV, plain or gzipped";
constexpr std::string_view kUnpack = "unpack it first, or pipe it in with - as the file";

struct Signature {
  std::string_view bytes;
  std::string_view format;
  std::string_view remedy = kExport;
  std::size_t offset = 0;
};

constexpr auto kBinary = std::to_array<Signature>({
    {"PK\x03\x04", "a workbook or a zip archive", "save the sheet as CSV, or unpack the archive"},
    {"\xD0\xCF\x11\xE0", "an old Excel workbook"},
    {"PAR1\x15", "a Parquet file"},
    {"ARROW1\0"sv, "an Arrow or Feather file"},
    {"Obj\x01", "an Avro file"},
    {"\x93NUMPY", "a NumPy array"},
    {"\x89HDF", "an HDF5 file"},
    {"\x80\x02", "a Python pickle"},
    {"\x80\x03", "a Python pickle"},
    {"\x80\x04", "a Python pickle"},
    {"\x80\x05", "a Python pickle"},
    {"SQLite format 3\0"sv, "an SQLite database"},
    {"RDX2\nX", "an R data file"},
    {"RDX3\nX", "an R data file"},
    {"X\n\0\0\0"sv, "an R data file"},
    {"MATLAB 5.0 MAT-file", "a MATLAB file"},
    {"MATLAB 7.3 MAT-file", "a MATLAB file"},
    {"$FL2@(#)", "an SPSS file"},
    {"<stata_dta>", "a Stata file"},
    {"\xC2\xEA\x81\x60", "a SAS file", kExport, 12},
    {"%PDF-", "a PDF document"},
    {"\x89PNG", "a PNG image"},
    {"\xFF\xD8\xFF", "a JPEG image"},
    {"1AY&SY", "compressed with bzip2", kUnpack, 4},
    {"\xFD\x37zXZ", "compressed with xz", kUnpack},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", kUnpack},
    {"\x04\x22\x4D\x18", "compressed with LZ4", kUnpack},
    {"7z\xBC\xAF", "a 7-Zip archive", kUnpack},
    {"Rar!\x1A", "a RAR archive", kUnpack},
    {"ustar\0"sv, "a tar archive", kUnpack, 257},
    {"ustar  \0"sv, "a tar archive", kUnpack, 257},
    {"\0\0\0\0{\""sv, "a model", "give the model first, and then the data", 4},
});

// These are matched against the start of the text in lower case, with white space removed.
constexpr auto kText = std::to_array<Signature>({
    {"{\"", "JSON"},
    {"[{\"", "JSON"},
    {"[[", "JSON"},
    {"<?xml", "XML"},
    {"<!doctype", "a web page"},
    {"<html", "a web page"},
    {"<table", "a web page"},
    {"@relation", "an ARFF file"},
    {"svm_type", "a LIBSVM model", "give it to lamella svm-predict"},
    {"versionhttps://git-lfs", "a Git LFS pointer", "fetch the data with git lfs pull"},
});

void Refuse(const std::string& file, std::string_view start,
            std::span<const Signature> signatures) {
  for (const auto& [bytes, format, remedy, offset] : signatures) {
    if (!start.substr(std::min(offset, start.size())).starts_with(bytes)) continue;
    Fail("{} is {}, which Lamella does not read as data; {}", file, format, remedy);
  }
}

}  // namespace

void RefuseForeignBytes(const std::string& file, std::string_view first_bytes) {
  Refuse(file, first_bytes, kBinary);
}

void RefuseForeignText(const std::string& file, std::string_view first_lines) {
  while (first_lines.starts_with('%') || first_lines.starts_with('\n')) {  // ARFF's comments
    first_lines.remove_prefix(first_lines.find_first_of("\r\n") + 1);
  }
  std::string start = Folded(
      first_lines.substr(0, std::min<std::size_t>(first_lines.find_first_of("\r\n", 64), 256)));
  std::erase_if(start, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  Refuse(file, start, kText);
}

}  // namespace lamella
