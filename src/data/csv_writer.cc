#include "data/csv_writer.h"

#include <fmt/compile.h>

#include <array>
#include <cmath>
#include <utility>

#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

bool WouldRunAsFormula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || first + 1 == text.size()) return false;
  if (text[first] == '=' || text[first] == '@') return true;
  if (text[first] != '+' && text[first] != '-') return false;
  const bool only_signs = text.find_first_not_of("+-") == std::string_view::npos;
  return !only_signs && ParseCell(text, {}).kind == ParsedCell::Kind::kWord;
}

}  // namespace

void CsvWriter::Text(std::string_view text) {
  const bool escaped = !verbatim_ && WouldRunAsFormula(text);
  // Some spreadsheets also split at semicolons and tabs, and readers trim what is not quoted.
  const bool quoted =
      text.find_first_of(",;\t\"\r\n") != std::string_view::npos || Trim(text) != text;
  escaped_cells_ += escaped ? 1 : 0;
  if (quoted) text_ += '"';
  if (escaped) text_ += '\'';
  for (const char c : text) text_.append(c == '"' ? 2 : 1, c);
  text_ += quoted ? "\"," : ",";
}

template <class T>
void CsvWriter::Write(T value) {
  std::array<char, 32> digits{};
  if (!std::isnan(value)) {
    text_.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  }
  text_ += ',';
}

void CsvWriter::Number(double value) { Write(value); }

void CsvWriter::Number(float value) { Write(value); }

void CsvWriter::EndRow() { text_.back() = '\n'; }

std::string CsvWriter::Take() { return std::exchange(text_, {}); }

}  // namespace lamella
