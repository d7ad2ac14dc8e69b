#include "data/readers/registry.h"

#include <array>
#include <system_error>
#include <utility>

#include "base/fail.h"

namespace lamella {

extern const FormatType kImagesFormat;
extern const FormatType kIdxFormat;
extern const FormatType kLibsvmFormat;
extern const FormatType kDelimitedFormat;

namespace {

// Binary formats come before those that call DataFile::text(). Any text is a delimited table.
constexpr std::array kFormatTypes = {&kImagesFormat, &kIdxFormat, &kLibsvmFormat,
                                     &kDelimitedFormat};

}  // namespace

DataFile::DataFile(std::filesystem::path location, const ReadOptions& given,
                   const ExpectedSchema& known)
    : path(std::move(location)), options(given), expected(known), name(path.string()) {
  std::error_code absent;
  is_folder = path != "-" && std::filesystem::is_directory(path, absent);
  if (is_folder) return;
  name = bytes_.emplace(path).name();
  head = bytes_->head();
  gzipped = bytes_->gzipped();
}

TextStream& DataFile::text() {
  if (text_) return *text_;
  RefuseForeignBytes(name, head);
  text_.emplace(std::move(*bytes_), options.encoding);
  if (!options.format && !options.delimiter && !options.header && !options.skip) {
    RefuseForeignText(name, text_->Peek(kSniffedBytes));
  }
  return *text_;
}

std::span<const FormatType* const> FormatTypes() { return kFormatTypes; }

const FormatType& ChooseFormat(DataFile& file) {
  const std::optional<Format>& named = file.options.format;
  for (const FormatType* type : kFormatTypes) {
    if (named && !type->name.empty() ? type->format == named : type->recognise(file)) return *type;
  }
  Fail("{} is in no format that Lamella reads", file.name);
}

const FormatTraits& TraitsOf(const Source& source) {
  for (const FormatType* type : kFormatTypes) {
    if (type->format == source.format) return type->traits;
  }
  Fail("the format {} has no reader", static_cast<int>(source.format));
}

bool Source::HasLines() const { return TraitsOf(*this).has_lines; }

}  // namespace lamella
