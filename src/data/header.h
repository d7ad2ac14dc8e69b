#pragma once

// What the first records of a table are: titles, a header, or already data.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "data/reader.h"

namespace lamella {

using Record = std::vector<std::string>;

// A title holds words, and far fewer cells than the table has fields.
bool IsTitle(const Record& record, std::size_t fields);

bool IsHeader(const Record& first, std::span<const Record> rest, const Expected& expected);

}  // namespace lamella
