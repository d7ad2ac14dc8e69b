#pragma once

// Files that Lamella does not read. These throw Error for one, with its name and a remedy.

#include <string>
#include <string_view>

namespace lamella {

void RefuseForeignBytes(const std::string& file, std::string_view first_bytes);

// A table could start like one of these, so it is for a file whose format the user has not named.
void RefuseForeignText(const std::string& file, std::string_view first_lines);

}  // namespace lamella
