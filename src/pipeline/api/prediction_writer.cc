#include "pipeline/api/prediction_writer.h"

#include <algorithm>
#include <cmath>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {

PredictionWriter::PredictionWriter(const ModelInfo& model, const PredictOptions& options)
    : model_(model),
      options_(options),
      distribution_columns_{options.interval, options.quantiles, options.exceed},
      csv_(options.verbatim) {
  Validate(PredictOptions(options).Declare());
  RefuseIf(!options.explain && options.reasons != PredictOptions().reasons,
           "--reasons goes with --explain");
  distribution_columns_.Check(model);
}

std::vector<std::string> PredictionWriter::NamesOfResults() const {
  const std::size_t targets = model_.targets.size();
  std::vector<std::string> names;
  const auto add = [&](std::string_view word, std::size_t target, const std::string& suffix = "") {
    names.push_back(OutputName(model_, word, target) + suffix);
  };
  for (std::size_t i = 0; i < targets; ++i) add("prediction", i);
  for (std::size_t i = 0; i < targets; ++i) {
    for (const std::string& label : model_.targets[i].classes) {
      add(model_.has_probabilities ? "p" : "score", i, "_" + label);
    }
  }
  for (std::size_t i = 0; i < targets; ++i) Append(names, distribution_columns_.Names(model_, i));
  for (std::size_t i = 0; i < targets; ++i) {
    for (std::size_t rank = 1; rank <= reasons(); ++rank) {
      for (const char* word : {"reason", "effect"}) add(fmt::format("{}_{}", word, rank), i);
    }
  }
  return names;
}

void PredictionWriter::WriteHeader(std::span<const std::string> own,
                                   std::span<const std::string> readings) {
  const std::vector<std::string> results = NamesOfResults();
  result_columns_ = results.size() + readings.size();
  for (const auto names : {std::span(options_.keep), own, std::span(results), readings}) {
    for (const std::string& name : names) csv_.Text(name);
  }
  csv_.EndRow();
}

void PredictionWriter::KeepFrom(const Table& table) {
  kept_ = Mapped(options_.keep, [&](const std::string& name) {
    return AsText(table, RequireColumn(table, name, "which --keep names"));
  });
}

void PredictionWriter::TakeDistributionsFrom(const Predicted& predicted) {
  distribution_values_.clear();
  for (const TargetPredictions& target : predicted) {
    Append(distribution_values_, distribution_columns_.Values(target.distributions));
  }
}

void PredictionWriter::WriteStart(std::size_t row, std::span<const std::string> own) {
  for (const auto& column : kept_) csv_.Text((*column)[row]);
  for (const std::string& cell : own) csv_.Text(cell);
}

void PredictionWriter::WriteRow(std::size_t row, std::span<const std::string> own,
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
      csv_.Number(ClassScoresIn(predicted[i])[place * classes + k]);
    }
  }
  for (const std::vector<double>& column : distribution_values_) csv_.Number(column[place]);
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
      const auto narrow = static_cast<float>(value);  // it was computed as a float
      std::isnormal(narrow) ? csv_.Number(narrow) : csv_.Number(value);
    }
  }
  csv_.EndRow();
}

void PredictionWriter::WriteUnpredicted(std::size_t row, std::span<const std::string> own) {
  WriteStart(row, own);
  EndWithBlanks();
}

void PredictionWriter::EndWithBlanks() {
  for (std::size_t i = 0; i < result_columns_; ++i) csv_.Text("");
  csv_.EndRow();
}

void PredictionWriter::WriteSkippedAbove(const Table& table, std::size_t row,
                                         std::span<const std::string> own) {
  for (auto n = std::ranges::equal_range(table.source().skipped_rows, row).size(); n > 0; --n) {
    for (std::size_t i = 0; i < kept_.size(); ++i) csv_.Text("");
    for (const std::string& cell : own) csv_.Text(cell);
    EndWithBlanks();
  }
}

Diagnostics PredictionWriter::Notes() const {
  Diagnostics notes;
  for (const TargetInfo& target : model_.targets) {
    if (!options_.explain || target.classes.size() != 2) continue;
    notes.push_back(Note("effect-sign",
                         "an effect above zero speaks for {}, and one below zero for {}",
                         Quoted(target.classes[1]), Quoted(target.classes[0])));
  }
  if (csv_.escaped_cells() > 0) {
    notes.push_back(Note("escaped-formula",
                         "put an apostrophe before {} that a spreadsheet would run as a formula; "
                         "--verbatim turns that off",
                         Count(csv_.escaped_cells(), "cell")));
  }
  return notes;
}

}  // namespace lamella
