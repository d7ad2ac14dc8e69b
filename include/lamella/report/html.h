#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/pipeline/model.h"

namespace lamella {

struct ReportOptions {
  std::string weight;
  std::string target;
  std::vector<std::string> surface;
  std::string title;
  ReadOptions read;

  std::vector<Option> Declare();  // all but those of `read`
};

struct Reported {
  std::string html;  // one page that needs no other file and no network
  std::size_t rows = 0;
  std::vector<std::string> verdict;  // the sentences that it opens with
  std::vector<std::string> notes;
  Diagnostics diagnostics;
};

// How a model does on labelled rows, and what it goes by.
Reported Report(const Model& model, const std::filesystem::path& data,
                const ReportOptions& options = {}, const Control& control = {});
Reported Report(const Model& model, const Table& table, const ReportOptions& options = {},
                const Control& control = {});

}  // namespace lamella
