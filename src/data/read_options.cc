// Declares the options of ReadOptions.

#include "base/bind.h"
#include "data/parse/dates.h"
#include "data/readers/registry.h"
#include "lamella/data/read.h"

namespace lamella {
namespace {

Option BindDelimiter(std::optional<char>& delimiter) {
  const auto set = [&delimiter](std::string_view text) {
    if (text == "auto") return delimiter.reset();
    if (text == "tab" || text == "\\t") text = "\t";
    if (text == "space") text = " ";
    if (text.size() != 1 || text.find_first_of("\"\r\n0123456789.-+eE") == 0) {
      FailChoice("delimiter", text, "tab, space, or one character that is no part of a number");
    }
    delimiter = text[0];
  };
  return {
      "delimiter", "CHAR|tab|space",
      "The character between a table's fields. Auto tries tab, semicolon, pipe, comma and runs of "
      "spaces.",
      set, [&delimiter] { return delimiter ? std::string{*delimiter} : "auto"; }};
}

}  // namespace

std::vector<Option> ReadOptions::Declare() {
  std::vector<std::pair<std::string_view, std::optional<Format>>> formats = {
      {"auto", std::nullopt}};
  for (const FormatType* type : FormatTypes()) {
    if (!type->name.empty()) formats.emplace(formats.begin() + 1, type->name, type->format);
  }
  std::vector<std::pair<std::string_view, std::optional<DateOrder>>> orders = {
      {"auto", std::nullopt}};
  orders.insert(orders.end(), kDateOrders.begin(), kDateOrders.end());
  return {
      BindChoice("format", format, formats,
                 "The format of the data. Auto goes by the file's content, not its name."),
      BindDelimiter(delimiter),
      BindYesOrNo("header", header, "Whether the first row names the columns."),
      BindYesOrNo("quotes", quotes, "Whether double quotes can enclose a field."),
      BindNumber("skip", skip, Between(0, 1000),
                 "Lines to skip above the table. Auto skips those that look like titles."),
      BindChoice(
          "decimal", decimal,
          {{"auto", std::nullopt}, {"point", DecimalMark::kPoint}, {"comma", DecimalMark::kComma}},
          "The decimal mark. It decides numbers such as 1,234, which are valid either way."),
      BindChoice("date-order", date_order, orders,
                 "The order of day, month and year. It decides dates such as 01/02/2024, which are "
                 "valid in several orders."),
      BindYesOrNo(
          "tidy", tidy,
          "Whether to skip rows that are not data. Those are further header rows, repeats of the "
          "header, empty rows, and totals or notes below the table."),
      BindYesOrNo(
          "fill", fill,
          "Whether to pad short rows with missing values. Otherwise such a row is an error."),
      BindList("missing", "WORD,...", missing,
               "More spellings of a missing value, such as -999. The model remembers them."),
      BindYesOrNo("merge-spellings", merge_spellings,
                  "Whether Cat and CAT are one category. The same goes for classes, groups and "
                  "sequences. The model remembers the setting."),
      BindText("encoding", "NAME", encoding, "The text encoding, by any name that iconv knows."),
      BindFile("labels", labels, "The file of labels for an IDX file."),
  };
}

}  // namespace lamella
