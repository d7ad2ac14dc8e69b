#pragma once

// Recognises common files that Lamella cannot read, such as Excel workbooks, Parquet and JSON. Each
// function throws an Error that names the format and says how to convert it, in place of a puzzling
// complaint about a malformed table.

#include <string>
#include <string_view>

namespace lamella {

// Looks for the magic bytes of binary formats.
void RefuseForeignBytes(const std::string& file, std::string_view first_bytes);

// Looks for text formats. A table could start in the same way, so call this only if the user has
// not said what the file is.
void RefuseForeignText(const std::string& file, std::string_view first_lines);

}  // namespace lamella
