#include "pipeline/api/answers.h"

#include <algorithm>
#include <cmath>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {

Answers::Answers(const ModelInfo& model, const PredictOptions& options)
    : model_(model), options_(options), margins_(model.targets.size()), csv_(options.verbatim) {
  Validate(PredictOptions(options).Declare());
  if (!options.explain && options.reasons != PredictOptions().reasons) {
    Fail<UsageError>("--reasons goes with --explain");
  }
  if (!options.interval) return;
  for (std::size_t i = 0; i < margins_.size(); ++i) {
    if (!model.targets[i].classes.empty()) continue;
    const auto [below, above] = model.targets[i].Interval(*options.interval);
    margins_[i] = {below, above};
  }
  if (std::ranges::all_of(margins_, &std::vector<double>::empty)) {
    Fail<UsageError>("--interval is for a quantity, and this model predicts classes");
  }
}

std::vector<std::string> Answers::NamesOfAnswers() const {
  std::vector<std::string> names;
  names.reserve(model_.targets.size());
  const auto of = [&](const TargetInfo& target) {
    return model_.targets.size() > 1 ? "_" + target.name : "";
  };
  for (const TargetInfo& target : model_.targets) names.push_back("prediction" + of(target));
  for (const TargetInfo& target : model_.targets) {
    for (const std::string& name : target.classes) {
      names.push_back(
          fmt::format("{}{}_{}", model_.has_probabilities ? "p" : "score", of(target), name));
    }
  }
  for (std::size_t i = 0; i < margins_.size(); ++i) {
    if (margins_[i].empty()) continue;
    for (const char* end : {"lower", "upper"}) names.push_back(end + of(model_.targets[i]));
  }
  for (const TargetInfo& target : model_.targets) {
    for (std::size_t i = 1; i <= reasons(); ++i) {
      for (const char* word : {"reason", "effect"}) {
        names.push_back(fmt::format("{}_{}{}", word, i, of(target)));
      }
    }
  }
  return names;
}

void Answers::WriteHeader(std::span<const std::string> own, std::span<const std::string> readings) {
  readings_ = readings.size();
  for (const std::string& name : options_.keep) csv_.Text(name);
  for (const std::string& name : own) csv_.Text(name);
  for (const std::string& name : NamesOfAnswers()) csv_.Text(name);
  for (const std::string& name : readings) csv_.Text(name);
  csv_.EndRow();
}

void Answers::KeepFrom(const Table& table) {
  kept_.clear();
  for (const std::string& name : options_.keep) {
    kept_.push_back(AsText(table, RequireColumn(table, name, "which --keep names")));
  }
}

void Answers::WriteStart(std::size_t row, std::span<const std::string> own) {
  for (const auto& column : kept_) csv_.Text((*column)[row]);
  for (const std::string& cell : own) csv_.Text(cell);
}

void Answers::WriteRow(std::size_t row, std::span<const std::string> own,
                       const Predicted& predicted, std::size_t place,
                       std::span<const std::vector<Reason>> reasons,
                       std::span<const std::vector<double>> readings) {
  WriteStart(row, own);
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const std::vector<std::string>& classes = model_.targets[i].classes;
    if (classes.empty()) {
      csv_.Number(predicted[i].values[place]);
    } else {
      csv_.Text(classes[predicted[i].labels[place]]);
    }
  }
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const std::size_t classes = model_.targets[i].classes.size();
    for (std::size_t k = 0; k < classes; ++k) {
      csv_.Number(RatingsOf(predicted[i])[place * classes + k]);
    }
  }
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    for (const double margin : margins_[i]) csv_.Number(predicted[i].values[place] + margin);
  }
  for (const std::span<const Reason> all : reasons) {
    for (const auto& [column, effect] : all.subspan(place * this->reasons(), this->reasons())) {
      csv_.Text(column);
      csv_.Number(column.empty() ? std::nanf("") : static_cast<float>(effect));
    }
  }
  for (const std::span<const double> all : readings) {
    const std::size_t width =
        all.size() / std::max(predicted[0].values.size(), predicted[0].labels.size());
    for (const double value : all.subspan(place * width, width)) {
      const auto narrow = static_cast<float>(value);  // it has no more digits than that
      std::isnormal(narrow) ? csv_.Number(narrow) : csv_.Number(value);
    }
  }
  csv_.EndRow();
}

void Answers::WriteUnanswered(std::size_t row, std::span<const std::string> own) {
  WriteStart(row, own);
  for (std::size_t i = NamesOfAnswers().size(); i > 0; --i) csv_.Text("");
  csv_.EndRow();
}

void Answers::WriteSkippedAbove(const Table& table, std::size_t row,
                                std::span<const std::string> own) {
  for (auto n = std::ranges::equal_range(table.source().skipped_rows, row).size(); n > 0; --n) {
    for (std::size_t i = 0; i < kept_.size(); ++i) csv_.Text("");
    for (const std::string& cell : own) csv_.Text(cell);
    for (std::size_t i = NamesOfAnswers().size() + readings_; i > 0; --i) csv_.Text("");
    csv_.EndRow();
  }
}

std::vector<std::string> Answers::Notes() const {
  std::vector<std::string> notes;
  for (const TargetInfo& target : model_.targets) {
    if (!options_.explain || target.classes.size() != 2) continue;
    notes.push_back(fmt::format("an effect above zero speaks for {}, and one below zero for {}",
                                Quoted(target.classes[1]), Quoted(target.classes[0])));
  }
  if (csv_.escaped_cells() > 0) {
    notes.push_back(
        fmt::format("put an apostrophe before {} that a spreadsheet would run as a formula; "
                    "--verbatim turns that off",
                    Count(csv_.escaped_cells(), "cell")));
  }
  return notes;
}

}  // namespace lamella
