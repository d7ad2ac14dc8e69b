#pragma once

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

// Overrides for the reader's guesses. An empty optional means that it guesses.
struct ReadOptions {
  std::optional<Format> format;
  std::optional<char> delimiter;  // a space stands for any run of spaces and tabs
  std::optional<bool> header;
  std::optional<bool> quotes;
  std::optional<std::int64_t> skip;
  std::optional<DecimalMark> decimal;
  std::optional<DateOrder> date_order;
  std::vector<std::string> missing;
  bool tidy = true;  // whether rows that are not data are passed over
  std::string encoding = "utf-8";
  std::string labels;  // the label file that goes with an IDX file
  bool fill = false;   // whether a row with too few fields is filled up with missing values
  bool merge_spellings = true;

  std::vector<Option> Declare();
};

// Reads a delimited table, a LIBSVM file or an IDX file, gzipped or not; "-" is standard input. A
// folder of images, or one image, gives their paths in the column "image" and their subfolders in
// "label".
Table ReadTable(const std::filesystem::path& path, const ReadOptions& options = {},
                const Control& control = {});

// By its ending, in either case.
bool IsImageName(std::string_view name);

}  // namespace lamella
