#pragma once

// The records above a table's data: titles, a header and units.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "data/reader.h"

namespace lamella {

using Record = std::vector<std::string>;

// How many of the first records are titles, where the table has so many fields.
std::size_t CountTitles(std::span<const Record> records, std::size_t fields,
                        const Expected& expected);

bool IsHeader(const Record& first, std::span<const Record> rest, const Expected& expected);

// Whether the first record after a header has only units, such as kg or [m/s], above numbers.
bool IsUnits(const Record& first, std::span<const Record> rest);

}  // namespace lamella
