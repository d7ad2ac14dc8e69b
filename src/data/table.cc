#include "lamella/data/table.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/fail.h"
#include "base/overloaded.h"
#include "base/strings.h"
#include "data/column_lookup.h"

namespace lamella {

void Strays::Add(std::size_t row, std::string_view word) {
  constexpr std::size_t kWordsKept = 3;
  if (count++ == 0) first_row = row;
  if (words.size() < kWordsKept && std::ranges::find(words, word) == words.end()) {
    words.emplace_back(word);
  }
}

DenseColumn DenseColumn::Of(const Matrix& matrix, std::size_t first, std::size_t width) {
  DenseColumn dense{width, std::vector<float>(matrix.rows() * width)};
  for (std::size_t i = 0; i < dense.values.size(); ++i) {
    dense.values[i] = static_cast<float>(matrix(i / width, first + i % width));
  }
  return dense;
}

std::size_t Column::rows() const {
  return std::visit(
      Overloaded{[](const NumberColumn& c) { return c.values.size(); },
                 [](const TextColumn& c) { return c.codes.size(); },
                 [](const DenseColumn& c) { return c.width == 0 ? 0 : c.values.size() / c.width; },
                 [](const SparseColumn& c) { return c.starts.size() - 1; }},
      cells);
}

Table::Table(std::string name, Habits habits)
    : source_{.name = std::move(name), .habits = std::move(habits)} {}

void Table::Add(std::string name, std::span<const double> numbers) {
  NumberColumn column;
  for (const double number : numbers) column.values.push_back(number);
  Add({std::move(name), std::move(column)});
}

void Table::Add(std::string name, std::span<const std::string> text) {
  const auto cell_of = [&](std::size_t row) -> std::string_view { return text[row]; };
  Add({std::move(name), TextColumn::Of(text.size(), cell_of)});
}

void Table::Add(Column column) {
  if (FindNonText(column.name) != std::string::npos) {
    Fail("the column name {} is not UTF-8 text", Quoted(column.name));
  }
  const auto* text = std::get_if<TextColumn>(&column.cells);
  for (std::size_t i = 0; text != nullptr && !source_.IsFile() && i < text->levels.size(); ++i) {
    if (FindNonText(text->levels[i]) == std::string::npos) continue;
    Fail("column {} holds {}, which is not UTF-8 text", Quoted(column.name),
         Quoted(text->levels[i]));
  }
  if (names_.Find(column.name)) Fail("the table already has a column {}", Quoted(column.name));
  if (!columns_.empty() && column.rows() != rows()) {
    Fail("column {} has {}, but the table has {}", Quoted(column.name), Count(column.rows(), "row"),
         rows());
  }
  source_.fields.push_back(column.name);
  names_.Add(column.name);
  columns_.push_back(std::move(column));
}

void Table::Note(std::string note) {
  Note(Diagnostic{Severity::kNote, "table-note", std::move(note)});
}

void Table::Note(Diagnostic diagnostic) { AddDiagnostic(source_, std::move(diagnostic)); }

const Column* Table::Find(std::string_view name) const {
  const std::optional<std::size_t> index = FindField(source_, names_, name);
  return index ? &columns_[*index] : nullptr;
}

void Table::SetLine(std::size_t row, std::size_t line) {
  if (lines_.empty() || lines_.back().second - lines_.back().first != line - row) {
    lines_.emplace_back(row, line);
  }
}

std::size_t Table::Line(std::size_t row) const {
  if (lines_.empty()) return row + 1;
  const auto& [known_row, line] =
      *--std::ranges::upper_bound(lines_, row, {}, [](const auto& known) { return known.first; });
  return line + row - known_row;
}

std::string Table::Where(std::size_t row) const {
  const bool has_lines = !lines_.empty() && source_.HasLines();
  return fmt::format("{}, {} {}", source_.name, has_lines ? "line" : "row", Line(row));
}

}  // namespace lamella
