// Converts a Lamella SVM, kernel or linear, to the text of LIBSVM's files: the model, a range file
// for svm-scale, and rows for svm-predict.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/categories/matcher.h"
#include "formats/libsvm/model.h"
#include "formats/writers.h"
#include "lamella/formats/libsvm.h"
#include "pipeline/model/single_model.h"
#include "svm/inputs.h"
#include "svm/predictor.h"

namespace lamella::libsvm {
namespace {

const SingleModel& RequireConvertible(const ModelImpl& model) {
  const auto refuse_if = [](bool fault, std::string_view why) {
    if (fault) {
      Fail<UsageError>("LIBSVM cannot express this model, since {}; use --format onnx or c", why);
    }
  };
  const auto* single = model.As<SingleModel>();
  refuse_if(single == nullptr, "it is an ensemble");
  refuse_if(model.info().learner != "svm" && model.info().learner != "linear-svm",
            "it is not an SVM");
  refuse_if(model.targets().size() > 1, "it has several targets");
  refuse_if(model.info().series.has_value(), "it is a time-series model");
  refuse_if(model.info().targets[0].threshold.has_value(), "it has a decision threshold");
  refuse_if(!model.info().targets[0].costs.empty(), "it decides by costs");
  const std::span<const svm::Head> heads = svm::HeadsOf(*single->predictor);
  if (!heads.empty()) svm::RequireBuiltInKernel(heads[0].model.kernel);
  return *single;
}

// Expresses a linear model as an SVM in which each weight vector is one support vector of a linear
// kernel. The class with the highest score then wins all its pairs.
svm::SvmModel LinearAsSvmModel(std::size_t classes, std::span<const double> biases) {
  svm::SvmModel svm_model{classes == 0 ? svm::Formulation::kEpsilonSvr : svm::Formulation::kCSvc,
                          {svm::KernelKind::kLinear}};
  if (classes <= 2) {
    const double sign = classes == 0 ? 1 : -1;
    svm_model.support_counts =
        classes == 0 ? std::vector<std::size_t>{1} : std::vector<std::size_t>{0, 1};
    svm_model.boundaries = {{{{0}, {sign}}, -sign * biases[0]}};
    return svm_model;
  }
  svm_model.support_counts.assign(classes, 1);
  svm::ForEachPair(classes, [&](std::size_t /*pair*/, std::uint32_t a, std::uint32_t b) {
    svm_model.boundaries.push_back({{{a, b}, {1, -1}}, biases[b] - biases[a]});
  });
  return svm_model;
}

struct Numbering {
  std::vector<std::uint32_t> indices;  // LIBSVM's index for each feature
  // For each feature, the raw values that scale to -1 and 1. It is empty if any scaling is not
  // linear.
  std::vector<Interval> ranges;
};

// Features that came from a LIBSVM file keep their indices. Any others are numbered from 1.
Numbering NumberingOf(const Preprocessor& model) {
  std::vector<std::uint32_t> indices(model.inputs.Shape().Width());
  std::vector<Interval> ranges;
  std::iota(indices.begin(), indices.end(), 1);
  const auto add = [&](const Scaler& scaler, std::size_t count) {
    const double reach = scaler.scale / scaler.gain;
    if (!scaler.compress_tails) {
      ranges.resize(ranges.size() + count, {scaler.centre - reach, scaler.centre + reach});
    }
  };
  for (const FeatureColumn& input : model.inputs.features) {
    InputShape own;
    input.encoder->AddTo(own);
    if (const Scaler* scaler = input.encoder->scaler()) add(*scaler, own.numbers);
    const auto* sparse = input.encoder->sparse();
    if (sparse == nullptr || sparse->indices.size() != indices.size() ||
        sparse->FirstIndex() == 0 || sparse->indices.back() > INT32_MAX) {
      continue;
    }
    indices = sparse->indices;
    for (const float factor : sparse->factors) add({.gain = factor}, 1);
  }
  if (ranges.size() != indices.size() || model.kernel_matrix) ranges.clear();
  return {std::move(indices), std::move(ranges)};
}

// Returns a whole number for each class, and notes where LIBSVM will differ from the model.
std::vector<double> LabelsOf(const Preprocessor& model, Diagnostics& diagnostics) {
  const TargetEncoder& target = model.targets[0];
  std::vector<double> labels = Mapped(
      target.classes, [](const std::string& name) { return CategoryValue(name).value_or(NAN); });
  if (target.one_class) labels = {1, -1};
  const auto fits = [&](double label) {
    return label == std::floor(label) && std::abs(label) <= INT32_MAX &&
           std::ranges::count(labels, label) == 1;
  };
  if (!std::ranges::all_of(labels, fits)) {
    std::iota(labels.begin(), labels.end(), 1);
    diagnostics.push_back(Note("libsvm-labels",
                               "LIBSVM's labels are whole numbers, so 1, 2 and so on stand for {}",
                               QuotedList(target.classes)));
  }
  if (model.info.has_probabilities && !target.classes.empty()) {
    diagnostics.push_back(
        Note("libsvm-probabilities",
             "give svm-predict -b 1, since the model takes the most probable class"));
  }
  if (target.one_class && !model.inputs.Shape().category_counts.empty()) {
    diagnostics.push_back(Note(
        "libsvm-unseen-category",
        "LIBSVM scores a row with an unknown category as less of an outlier than Lamella does"));
  }
  return labels;
}

std::string ModelText(const SingleModel& single, std::span<const std::uint32_t> indices,
                      const std::vector<double>& labels, ThreadPool& pool) {
  const Preprocessor& model = single.preprocessor;
  const TargetEncoder& target = model.targets[0];
  const std::span<const svm::Head> heads = svm::HeadsOf(*single.predictor);
  const Tensors tensors = heads.empty() ? single.predictor->Save() : Tensors();
  Model converted{heads.empty() ? LinearAsSvmModel(target.classes.size(),
                                                   ValuesOf<double>(tensors, "linear.0.bias"))
                                : heads[0].model,
                  labels};
  converted.has_sigmoids = !converted.svm_model.sigmoids.empty();
  if (target.classes.empty()) {
    auto& [terms, rho] = converted.svm_model.boundaries[0];
    for (double& factor : terms.coefficients) factor *= target.scaler.scale;
    rho = rho * target.scaler.scale - target.scaler.centre;
  }
  const std::size_t count = std::reduce(converted.svm_model.support_counts.begin(),
                                        converted.svm_model.support_counts.end());
  const auto vector_of = [&](std::size_t row, svm::RowBuffer& buffer) {
    buffer.Clear();
    const auto add = [&](std::size_t input, float value) {
      buffer.Add(model.kernel_matrix ? 0 : indices[input], value);
    };
    if (heads.empty()) {
      const std::vector<float>& weights = ValuesOf<float>(tensors, "linear.0.weight");
      for (std::size_t input = 0; input < indices.size(); ++input) {
        add(input, weights[input * count + row]);
      }
    } else {
      const Inputs& vectors = single.predictor->Require<HasSupportVectors>().SupportVectors();
      vectors.ForEachNumber(heads[0].support[row], add);
      vectors.ForEachSparse(heads[0].support[row], add);
    }
    return buffer.entries();
  };
  return fmt::to_string(fmt::join(WriteModel(converted, {count, 0, vector_of}, pool), ""));
}

std::string RowsText(const Preprocessor& model, const Table& table,
                     std::span<const std::uint32_t> indices, std::span<const double> labels,
                     ThreadPool& pool) {
  const TargetEncoder& target = model.targets[0];
  const bool labelled = !target.one_class && table.Find(target.column) != nullptr;
  const TargetValues values =
      labelled ? target.Read(table, model.habits.style.missing) : TargetValues();
  const Inputs inputs =
      model.EncodeInputs(table, Rows::AllOf(table), pool, EncodingWarnings::Discard());
  const svm::RowSource vectors = svm::RowsOf(inputs);
  std::string text;
  svm::RowBuffer buffer;
  for (std::size_t row = 0; row < vectors.rows; ++row) {
    const double value = labelled ? values[row] : NAN;
    text += fmt::to_string(labels.empty() ? std::isnan(value) ? 0 : value
                           : value >= 0   ? labels[static_cast<std::size_t>(value)]
                                          : 0);
    if (model.kernel_matrix) {  // LIBSVM finds kernel values by position, so zeros are written too
      text += " 0:0";
      inputs.ForEachInput(
          row, [&](std::size_t input, double x) { text += fmt::format(" {}:{}", input + 1, x); });
    } else {
      const auto [places, cells] = vectors.get(row, buffer);
      for (std::size_t i = 0; i < places.size(); ++i) {
        text += fmt::format(" {}:{}", indices[places[i]], cells[i]);
      }
    }
    text += '\n';
  }
  return text;
}

}  // namespace

Files Write(const ModelImpl& model, const Table* rows, ThreadPool& pool) {
  const SingleModel& single = RequireConvertible(model);
  Files files;
  const auto [indices, ranges] = NumberingOf(single.preprocessor);
  const std::vector<double> labels = LabelsOf(single.preprocessor, files.diagnostics);
  files.model = ModelText(single, indices, labels, pool);
  if (rows != nullptr) files.rows = RowsText(single.preprocessor, *rows, indices, labels, pool);
  if (ranges.empty()) {
    files.diagnostics.push_back(
        Note("libsvm-no-range-file",
             "svm-scale cannot prepare rows as the model does, so there is no range file; --data "
             "writes rows as svm-predict needs them"));
    return files;
  }
  files.range = "x\n-1 1\n";
  for (std::size_t input = 0; const auto& [low, high] : ranges) {
    files.range += fmt::format("{} {} {}\n", indices[input++], low, high);
  }
  return files;
}

}  // namespace lamella::libsvm
