#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lamella/data/table.h"

namespace lamella {

Dictionary DictionaryOf(std::span<const std::string> names);

// The entry that equals `name` or, failing that, the only one that differs from it just in letter
// case or Unicode form.
std::optional<std::size_t> FindName(const Dictionary& names, std::string_view name);

// As FindName, among some fields of the source. A field also answers to any of its aliases.
std::optional<std::size_t> FindField(const Source& source, const Dictionary& fields,
                                     std::string_view name);

// Throws Error, listing the columns that there are. `purpose` says who wants this one.
[[noreturn]] void FailForColumn(const Source& source, std::string_view name,
                                std::string_view purpose);

const Column& RequireColumn(const Table& table, std::string_view name, std::string_view purpose);

}  // namespace lamella
