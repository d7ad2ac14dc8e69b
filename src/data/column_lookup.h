#pragma once

// These functions find a column by the name that a user or a model gives. They forgive differences
// of letter case and Unicode form, and explain what is wrong when there is no such column.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

// Returns the distinct names as a Dictionary, which numbers strings in order of insertion.
Dictionary DictionaryOf(std::span<const std::string> names);

// Returns the index of the entry that equals `name` or, failing that, of the only one that differs
// from it just in letter case or Unicode form.
std::optional<std::size_t> FindName(const Dictionary& names, std::string_view name);

// Works like FindName on `fields`, which names some columns of the file that `source` describes. If
// that file has several header rows, a column is also found by its cell in any of them.
std::optional<std::size_t> FindField(const Source& source, const Dictionary& fields,
                                     std::string_view name);

// Throws an Error that lists the columns that do exist. `purpose` is a clause that says why this
// one is wanted, such as "which is the target".
[[noreturn]] void FailForColumn(const Source& source, std::string_view name,
                                const Message& purpose);

// Returns the column, or else calls FailForColumn.
const Column& RequireColumn(const Table& table, std::string_view name, const char* purpose);

}  // namespace lamella
