// Turns the header rows of a delimited file into column names.

#include <fmt/core.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "data/readers/csv/header.h"

namespace lamella {
namespace {

// Joins all of a field's header cells, as in Close_AAPL.
std::string JoinedName(const HeaderLayout& top, std::size_t field) {
  std::string name;
  for (const Record& header : top.headers) {
    if (!header[field].empty()) name += (name.empty() ? "" : "_") + header[field];
  }
  return name;
}

// Returns the cells of the naming row. A cell that is empty or repeated there is replaced by the
// joined cells of all the header rows.
Record GivenNames(const HeaderLayout& top, const ColumnProfile& profile) {
  if (top.headers.empty()) return Record(top.fields);
  Record names = top.headers[top.naming_row];
  if (top.headers.size() == 1 || top.may_be_data) return names;
  const std::multiset<std::string> all(names.begin(), names.end());
  for (std::size_t field = 0; field < names.size(); ++field) {
    if (names[field].empty() || all.count(names[field]) > 1) names[field] = JoinedName(top, field);
  }
  // pandas names an index in a row of its own, below cells that name the rows of the header.
  const Record& last = top.headers.back();
  if (CountFilled(last) == 1 && !last[0].empty() &&
      profile.TypeOf(0) == ColumnProfile::Type::kDate) {
    names[0] = last[0];
  }
  return names;
}

// A column without a name takes its position, and a repeated name takes a number.
void AddFields(const Record& given, const HeaderLayout& top, Source& source) {
  std::set<std::string> taken(given.begin(), given.end());
  std::set<std::string> seen;
  std::vector<std::string> unnamed;
  for (const std::string& name : given) {
    if (!name.empty() && seen.insert(name).second) {
      source.fields.push_back(name);
      continue;
    }
    const std::string position = std::to_string(source.fields.size() + 1);
    std::string unique = name.empty() ? position : fmt::format("{}_{}", name, position);
    while (!taken.insert(unique).second) unique += '_';
    if (!name.empty()) {
      AddDiagnostic(source, Note("column-renamed", "the header repeats {}; column {} is named {}",
                                 Quoted(name), position, Quoted(unique)));
    } else if (top.has_row_names && source.fields.empty()) {
      AddDiagnostic(
          source,
          Note("row-names",
               "the header is one name short, so the first column holds row names, and is named {}",
               Quoted(unique)));
    } else if (!top.headers.empty()) {
      unnamed.push_back(unique);
    }
    source.fields.push_back(unique);
  }
  if (!unnamed.empty()) {
    AddDiagnostic(source, Note("unnamed-columns", "columns without a name go by their position: {}",
                               QuotedList(unnamed)));
  }
}

// A header cell that several columns share is an alias of none of them.
void AddAliases(const HeaderLayout& top, Source& source) {
  std::map<std::string, std::set<std::size_t>> fields_of;
  for (std::size_t field = 0; field < top.fields; ++field) {
    fields_of[JoinedName(top, field)].insert(field);
    for (const Record& header : top.headers) fields_of[header[field]].insert(field);
  }
  for (const auto& [cell, fields] : fields_of) {
    if (cell.empty() || fields.size() > 1) continue;
    source.aliases.emplace_back(cell, source.fields[*fields.begin()]);
  }
}

}  // namespace

void NameColumns(const HeaderLayout& top, const ColumnProfile& profile, Source& source) {
  AddFields(GivenNames(top, profile), top, source);
  if (top.headers.size() > 1) AddAliases(top, source);
}

}  // namespace lamella
