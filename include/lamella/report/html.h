#pragma once

// Report writes an HTML page on how well a model predicts some labelled rows, and which columns it
// relies on. It is what `lamella report` runs.

#include <filesystem>
#include <string>
#include <vector>

#include "lamella/base/diagnostic.h"
#include "lamella/pipeline/model.h"

namespace lamella {

struct ReportOptions {
  std::string weight;                // the column with row weights, if any
  std::string target;                // which of several targets to report on; by default the first
  std::vector<std::string> surface;  // the two columns of the decision surface, or none to choose
  std::string title;                 // the page's heading
  ReadOptions read;

  std::vector<Option> Declare();  // binds every field but `read`
};

struct Reported {
  std::string html;  // one page that needs no other file and no network
  std::size_t rows = 0;
  std::vector<std::string> verdict;  // the sentences that the page opens with
  std::vector<std::string> notes;    // the text of each of `diagnostics`
  Diagnostics diagnostics;
};

// Scores the model on a file or a table that has its target, and returns the page.
Reported Report(const Model& model, const std::filesystem::path& data,
                const ReportOptions& options = {}, const Control& control = {});
Reported Report(const Model& model, const Table& table, const ReportOptions& options = {},
                const Control& control = {});

}  // namespace lamella
