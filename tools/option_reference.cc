// Prints docs/options.md from the option declarations. `make docs` runs it.

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "lamella/lamella.h"

namespace {

std::string Code(std::string_view text) {
  std::string cell;
  for (const char c : text) cell += c == '|' ? std::string("\\|") : std::string{c};
  return cell.empty() ? cell : "`" + cell + "`";
}

void PrintSection(std::string_view title, const std::vector<lamella::OptionInfo>& options) {
  fmt::print("\n## {}\n\n| Option | Default | Meaning |\n|---|---|---|\n", title);
  for (const auto& [name, placeholder, help, defaults, type] : options) {
    const bool flag = type.kind == lamella::ValueKind::kFlag;
    fmt::print("| {} | {} | {} |\n",
               Code(fmt::format("--{}{}{}", name, flag ? "" : " ", placeholder)),
               flag ? "" : defaults, help);
  }
}

template <class Options>
void PrintSection(std::string_view title) {
  Options defaults;
  std::vector<lamella::OptionInfo> options;
  for (const lamella::Option& option : defaults.Declare()) options.push_back(InfoOf(option));
  PrintSection(title, options);
}

void PrintRanges() {
  fmt::print("\n## What tune varies\n\n| Learner | Option | Range |\n|---|---|---|\n");
  for (const std::string& learner : lamella::LearnerNames()) {
    for (const auto& [option, range] : lamella::RangesOfLearner(learner)) {
      fmt::print("| {} | `--{}` | {} |\n", learner, option, range);
    }
  }
}

}  // namespace

int main() {
  fmt::print(
      "# Options\n\n"
      "<!-- `make docs` writes this page from the declarations in the source. -->\n\n"
      "Besides these, every command takes `--quiet`. All but `evaluate` and `inspect` take `-o`.\n"
      "All but `predict`, `forecast`, `report` and `export` take `--json`. `train` also takes\n"
      "[`--continue MODEL`](streams.md#continuing-from-a-model). `cv` and `tune` take the\n"
      "options of `train`, a few of them [with another meaning](choosing.md).\n"
      "In a list, `\\,` is a comma within a name.\n");
  PrintSection<lamella::TrainOptions>("Training");
  PrintSection<lamella::ColumnOptions>("Columns: train and inspect");
  PrintSection<lamella::TextOptions>("Text: train");
  PrintSection<lamella::SeriesOptions>("Series and sequences: train");
  for (const auto& [family, options] : lamella::LearnerOptions()) {
    PrintSection(family + ": train", options);
  }
  PrintSection<lamella::PredictOptions>("Predicting");
  PrintSection<lamella::ForecastOptions>("Forecasting");
  PrintSection<lamella::EvaluateOptions>("Evaluating");
  PrintSection<lamella::CvOptions>("Cross-validating");
  PrintSection<lamella::TuneOptions>("Tuning");
  PrintRanges();
  PrintSection<lamella::ReportOptions>("Reporting");
  PrintSection<lamella::ExportOptions>("Exporting");
  PrintSection<lamella::ReadOptions>("Reading: every command");
  PrintSection<lamella::Control>("Running: every command");
}
