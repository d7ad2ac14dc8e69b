#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

// What makes the rows of a table a series. An empty optional follows from the data.
struct SeriesOptions {
  std::vector<std::string> time;  // none unless it is one
  std::string sequence;
  std::vector<std::string> ahead;
  std::string step = "auto";
  std::optional<std::int64_t> season;
  std::optional<std::int64_t> lags;
  std::optional<std::int64_t> horizon;
  bool linear_path = true;

  std::vector<Option> Declare();
};

}  // namespace lamella
