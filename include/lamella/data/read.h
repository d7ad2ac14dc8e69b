#pragma once

// ReadTable reads a data file into a Table. It guesses the file's format and dialect, and
// ReadOptions overrides those guesses.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/base/control.h"
#include "lamella/base/options.h"
#include "lamella/data/table.h"

namespace lamella {

// An empty optional leaves that setting to be guessed.
struct ReadOptions {
  std::optional<Format> format;
  std::optional<char> delimiter;     // a space stands for any run of spaces and tabs
  std::optional<bool> header;        // whether the first row names the columns
  std::optional<bool> quotes;        // whether double quotes can enclose a field
  std::optional<std::int64_t> skip;  // how many lines to skip above the table
  std::optional<DecimalMark> decimal;
  std::optional<DateOrder> date_order;
  std::vector<std::string> missing;  // more spellings of a missing value, such as -999
  bool tidy = true;                  // whether to skip rows that are not data, such as totals
  std::string encoding = "utf-8";
  std::string labels;           // the label file that goes with an IDX file
  bool fill = false;            // whether a short row is padded with missing values
  bool merge_spellings = true;  // whether Cat and CAT are one category

  std::vector<Option> Declare();
};

// Reads a delimited table, a LIBSVM file or an IDX file, gzipped or not. The path "-" means
// standard input. For a folder of images, or one image, the column "image" holds the paths and the
// column "label" holds the subfolders. Throws Error if the file cannot be read.
Table ReadTable(const std::filesystem::path& path, const ReadOptions& options = {},
                const Control& control = {});

// Whether a file name has the extension of an image format that Lamella reads, in any letter case.
bool IsImageName(std::string_view name);

}  // namespace lamella
