// This file implements LIBSVM's svm-predict.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "formats/libsvm/model.h"
#include "formats/libsvm/scores.h"
#include "lamella/formats/libsvm.h"
#include "svm/decision_evaluator.h"

namespace lamella::libsvm {
namespace {

std::string Heading(const Model& model) {
  if (model.labels.empty()) return "label normal outlier\n";
  return fmt::format("labels {}\n", fmt::join(model.labels, " "));
}

// Returns rows of precomputed kernel values, which must cover every support vector's serial number.
svm::RowSource KernelRows(const Data& rows, const Data& support) {
  double needed = 0;
  for (const Data::Row& vector : support.rows()) {
    needed = std::max(needed, vector.entries.values[0]);
  }
  for (std::size_t row = 0; row < rows.rows().size(); ++row) {
    const auto indices = rows.rows()[row].entries.indices;
    if (indices.empty() || indices.back() < needed) {
      Fail("{}: the model needs the kernel's values up to index {}, zeros too", rows.Where(row),
           needed);
    }
  }
  return rows.KernelRows();
}

}  // namespace

Printed Predict(const std::filesystem::path& data, const std::filesystem::path& model_path,
                bool probability, OutputFile& output, const Control& control) {
  ThreadPool pool(control);
  TextStream text(ByteStream(data), "utf-8");
  const LoadedModel loaded = ReadModel(model_path, pool);
  const Model& model = loaded.model;
  const bool regression = IsRegression(model.svm_model.formulation);
  Printed printed;
  if (probability && !model.HasProbabilities()) {
    Fail("{} does not support probability estimates; train it with -b 1", model_path.string());
  }
  if (!probability && model.HasProbabilities()) {
    printed.lines = "Model supports probability estimates, but disabled in prediction.\n";
  }
  if (probability && regression) {
    printed.lines = fmt::format("{}{:g}\n", kLaplaceLines, *model.sigma);
  }
  probability &= !regression;
  if (probability) output.Write(Heading(model));

  const FeatureMap columns(loaded.support);
  const svm::DecisionEvaluator evaluator(model.svm_model, columns.View(loaded.support), pool);
  const bool precomputed = model.svm_model.kernel.kind == svm::KernelKind::kPrecomputed;
  Scores scores;
  for (Data chunk = Data::ReadSome(text, pool); !chunk.rows().empty();
       chunk = Data::ReadSome(text, pool)) {
    std::vector<double> predictions(chunk.rows().size());
    std::vector<std::string> lines(predictions.size());
    const auto predict = [&](std::size_t row, std::span<const double> decisions) {
      if (!std::ranges::all_of(decisions, [](double value) { return std::isfinite(value); })) {
        Fail("{}: these values are so large that the kernel overflows; scale them as in training",
             chunk.Where(row));
      }
      std::vector<double> probabilities;
      predictions[row] = model.Predict(decisions, probability ? &probabilities : nullptr);
      lines[row] = probability
                       ? fmt::format("{} {:g}\n", predictions[row], fmt::join(probabilities, " "))
                       : fmt::format("{:.17g}\n", predictions[row]);
    };
    evaluator.Evaluate(precomputed ? KernelRows(chunk, loaded.support) : columns.View(chunk), pool,
                       predict);
    for (std::size_t row = 0; row < predictions.size(); ++row) {
      scores.Add(predictions[row], *chunk.rows()[row].labels);
    }
    output.Write(fmt::to_string(fmt::join(lines, "")));
  }
  if (scores.rows == 0) Fail("{} has no rows of data", text.bytes().name());
  printed.lines += regression ? fmt::format(
                                    "Mean squared error = {:g} (regression)\nSquared correlation "
                                    "coefficient = {:g} (regression)\n",
                                    scores.MeanSquaredError(), scores.SquaredCorrelation())
                              : fmt::format("Accuracy = {:g}% ({}/{}) (classification)\n",
                                            scores.Percent(), scores.correct, scores.rows);
  return printed;
}

}  // namespace lamella::libsvm
