#include "data/letter_window.h"

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "data/readers/registry.h"

namespace lamella {
namespace {

using Letters = std::vector<std::string>;

Letters LettersOf(std::string_view cell) {
  Letters letters;
  for (const char byte : Composed(cell)) {
    if ((byte & 0xC0) != 0x80) letters.emplace_back();
    letters.back() += byte;
  }
  return letters;
}

// Calls visit(row, place, letters) for each letter of each word. An empty cell still gets one call.
template <class Visit>
void ForEachPlace(const TextColumn& words, const Visit& visit) {
  for (std::size_t row = 0; row < words.codes.size(); ++row) {
    const Letters letters = LettersOf(words[row]);
    for (std::size_t place = 0; place == 0 || place < letters.size(); ++place) {
      visit(row, place, letters);
    }
  }
}

void Push(TextColumn& column, const Letters& letters, std::size_t place) {
  column.Add(place < letters.size() ? Trim(letters[place]) : "");
}

// Splits an aligned column, so that each new row gets the symbol for its letter.
TextColumn ByLetter(const Table& table, const Column& column, const TextColumn& words) {
  const auto text = AsText(table, column);
  TextColumn split;
  Letters own;
  ForEachPlace(words, [&](std::size_t row, std::size_t place, const Letters& letters) {
    if (place == 0) own = LettersOf((*text)[row]);
    if (!own.empty() && own.size() != letters.size()) {
      Fail("{}: {} has {}, but {} in column {} has {}; --window needs one for each letter",
           table.Where(row), Quoted(words[row]), Count(letters.size(), "letter"),
           Quoted((*text)[row]), Quoted(column.name), Count(own.size(), "symbol"));
    }
    Push(split, own, place);
  });
  return split;
}

// Copies a column, so that new row i gets the cell of row origins[i].
Column Repeated(const Column& column, std::span<const std::size_t> origins) {
  if (const auto* text = std::get_if<TextColumn>(&column.cells)) {
    TextColumn copy{text->levels};
    for (const std::size_t row : origins) copy.codes.push_back(text->codes[row]);
    return {column.name, std::move(copy)};
  }
  const auto* numbers = std::get_if<NumberColumn>(&column.cells);
  if (numbers == nullptr) Fail("--window is for a table of numbers and text");
  NumberColumn copy{{}, numbers->strays, numbers->ambiguous, numbers->bounds, numbers->unit};
  for (const std::size_t row : origins) copy.values.push_back(numbers->values[row]);
  for (Strays* cells : {&copy.strays, &copy.ambiguous, &copy.bounds}) {
    cells->first_row = std::ranges::lower_bound(origins, cells->first_row) - origins.begin();
  }
  return {column.name, std::move(copy)};
}

}  // namespace

std::vector<std::string> ColumnsOf(const LetterWindow& window) {
  std::vector<std::string> names;
  const auto reach = static_cast<std::ptrdiff_t>(window.size / 2);
  for (std::ptrdiff_t offset = -reach; offset <= reach; ++offset) {
    names.push_back(fmt::format("{}[{}{}]", window.column, offset > 0 ? "+" : "", offset));
  }
  return names;
}

Source WithWindow(Source source, const LetterWindow& window) {
  if (window.size % 2 == 0 || window.size > LetterWindow::kWidest) {
    Fail<UsageError>("--window-size must be odd, and at most {}", LetterWindow::kWidest);
  }
  if (!TraitsOf(source).named_columns) Fail<UsageError>("--window is for tables");
  if (!FindField(source, DictionaryOf(source.fields), window.column)) {
    FailForColumn(source, window.column, "which has the letters");
  }
  Append(source.fields, ColumnsOf(window));
  source.date_orders.resize(source.fields.size());
  source.habits.window = window;
  if (source.IsFile()) {
    source.description += ", and with a row for each letter of " + Quoted(window.column);
  }
  return source;
}

Table Table::Windowed(const LetterWindow& window) const {
  Source source = WithWindow(source_, window);
  const auto words = AsText(*this, *Find(window.column));
  std::vector<std::size_t> origins;
  ForEachPlace(*words,
               [&](std::size_t row, std::size_t, const Letters&) { origins.push_back(row); });
  RequireMemory(8 * static_cast<double>(origins.size() * (columns_.size() + window.size)),
                "a row for each letter", "use fewer rows or a smaller --window-size");

  Table table;
  for (const Column& column : columns_) {
    const auto names_it = [&](const std::string& name) { return Find(name) == &column; };
    table.Add(std::ranges::any_of(window.aligned, names_it)
                  ? Column{column.name, ByLetter(*this, column, *words)}
                  : Repeated(column, origins));
  }
  for (std::size_t i = 0; std::string & name : ColumnsOf(window)) {
    TextColumn neighbours;
    // An index before the first letter wraps around to a huge one, and so also gives an empty cell.
    ForEachPlace(*words, [&](std::size_t /*row*/, std::size_t place, const Letters& letters) {
      Push(neighbours, letters, place + i - window.size / 2);
    });
    table.Add({std::move(name), std::move(neighbours)});
    ++i;
  }
  for (std::size_t row = 0; row < origins.size(); ++row) table.SetLine(row, Line(origins[row]));
  table.source_ = std::move(source);
  return table;
}

}  // namespace lamella
