#include "data/column_lookup.h"

#include "base/fail.h"
#include "base/strings.h"
#include "data/readers/registry.h"

namespace lamella {

Dictionary DictionaryOf(std::span<const std::string> names) {
  Dictionary dictionary;
  for (const std::string& name : names) dictionary.Add(name);
  return dictionary;
}

std::optional<std::size_t> FindName(const Dictionary& names, std::string_view name) {
  if (const auto exact = names.Find(name)) return *exact;
  const std::string folded = Folded(name);
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (Folded(names[i]) != folded) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

std::optional<std::size_t> FindField(const Source& source, const Dictionary& fields,
                                     std::string_view name) {
  if (const auto field = FindName(fields, name); field || source.aliases.empty()) return field;
  if (FindName(DictionaryOf(source.fields), name)) return std::nullopt;  // one that was not read
  Dictionary aliases;
  for (const auto& entry : source.aliases) aliases.Add(entry.first);
  const std::optional<std::size_t> alias = FindName(aliases, name);
  if (!alias) return std::nullopt;
  return fields.Find(source.aliases[*alias].second);
}

void FailForColumn(const Source& source, std::string_view name, const Message& purpose) {
  const FormatTraits& traits = TraitsOf(source);
  Message remedy;
  if (traits.has_dialect && source.IsFile()) {
    remedy = source.habits.has_header
                 ? "; if the file was misread, give --delimiter or --skip"
                 : "; add --header yes if its first row holds names, or give --delimiter or --skip";
  }
  if (traits.implicit_label && source.fields.size() == 1) {
    remedy = Message("; ") + traits.label_hint;
  }
  throw Error(
      MakeMessage("{} ({}) has no column {}, {}; its columns are {}{}", source.name,
                  source.description, Quoted(name), purpose, QuotedList(source.fields), remedy),
      "missing-column");
}

const Column& RequireColumn(const Table& table, std::string_view name, const char* purpose) {
  const Column* column = table.Find(name);
  if (column == nullptr) FailForColumn(table.source(), name, purpose);
  return *column;
}

}  // namespace lamella
