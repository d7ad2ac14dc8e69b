#include "formats/libsvm/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/strings.h"
#include "features/categories/matcher.h"
#include "features/encoders/sparse.h"
#include "formats/libsvm/model.h"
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
  refuse_if(model.info().targets[0].threshold.has_value(), "it has a tuned decision threshold");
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

}  // namespace

ModelConverter::ModelConverter(const ModelImpl& model)
    : single_(RequireConvertible(model)), model_(single_.preprocessor) {
  AssignIndices();
  AssignLabels();
}

// Features that came from a LIBSVM file keep their indices. Any others are numbered from 1.
void ModelConverter::AssignIndices() {
  indices_.resize(model_.inputs.Shape().Width());
  std::iota(indices_.begin(), indices_.end(), 1);
  const auto add = [&](const Scaler& scaler, std::size_t count) {
    const double reach = scaler.scale / scaler.gain;
    if (!scaler.compress_tails) {
      ranges_.resize(ranges_.size() + count, {scaler.centre - reach, scaler.centre + reach});
    }
  };
  for (const FeatureColumn& input : model_.inputs.features) {
    InputShape own;
    input.encoder->AddTo(own);
    if (const Scaler* scaler = input.encoder->scaler()) add(*scaler, own.numbers);
    const auto* sparse = input.As<SparseEncoder>();
    if (sparse == nullptr || sparse->indices().size() != indices_.size() ||
        sparse->FirstIndex() == 0 || sparse->indices().back() > INT32_MAX) {
      continue;
    }
    indices_ = sparse->indices();
    for (const float factor : sparse->factors()) add({.gain = factor}, 1);
  }
  if (ranges_.size() != indices_.size() || model_.kernel_matrix) ranges_.clear();
}

void ModelConverter::AssignLabels() {
  const TargetEncoder& target = model_.targets[0];
  for (const std::string& name : target.classes) {
    labels_.push_back(CategoryValue(name).value_or(NAN));
  }
  if (target.one_class) labels_ = {1, -1};
  const auto fits = [&](double label) {
    return label == std::floor(label) && std::abs(label) <= INT32_MAX &&
           std::ranges::count(labels_, label) == 1;
  };
  if (!std::ranges::all_of(labels_, fits)) {
    std::iota(labels_.begin(), labels_.end(), 1);
    diagnostics_.push_back(Note("libsvm-labels",
                                "LIBSVM's labels are whole numbers, so 1, 2 and so on stand for {}",
                                QuotedList(target.classes)));
  }
  if (model_.info.has_probabilities && !target.classes.empty()) {
    diagnostics_.push_back(
        Note("libsvm-probabilities",
             "give svm-predict -b 1, since the model takes the most probable class"));
  }
  if (target.one_class && !model_.inputs.Shape().category_counts.empty()) {
    diagnostics_.push_back(Note(
        "libsvm-unseen-category",
        "LIBSVM scores a row with an unknown category as less of an outlier than Lamella does"));
  }
}

std::string ModelConverter::ModelText(ThreadPool& pool) const {
  const TargetEncoder& target = model_.targets[0];
  const std::span<const svm::Head> heads = svm::HeadsOf(*single_.predictor);
  const Tensors tensors = heads.empty() ? single_.predictor->Save() : Tensors();
  Model converted{heads.empty() ? LinearAsSvmModel(target.classes.size(),
                                                   ValuesOf<double>(tensors, "linear.0.bias"))
                                : heads[0].model,
                  labels_};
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
      buffer.Add(model_.kernel_matrix ? 0 : indices_[input], value);
    };
    if (heads.empty()) {
      const std::vector<float>& weights = ValuesOf<float>(tensors, "linear.0.weight");
      for (std::size_t input = 0; input < indices_.size(); ++input) {
        add(input, weights[input * count + row]);
      }
    } else {
      const Inputs& vectors = single_.predictor->Require<HasSupportVectors>().SupportVectors();
      vectors.ForEachNumber(heads[0].support[row], add);
      vectors.ForEachSparse(heads[0].support[row], add);
    }
    return buffer.entries();
  };
  return fmt::to_string(fmt::join(WriteModel(converted, {count, 0, vector_of}, pool), ""));
}

std::string ModelConverter::RangeText() const {
  std::string text = ranges_.empty() ? "" : "x\n-1 1\n";
  for (std::size_t input = 0; const auto& [low, high] : ranges_) {
    text += fmt::format("{} {} {}\n", indices_[input++], low, high);
  }
  return text;
}

std::string ModelConverter::RowsText(const Table& table, ThreadPool& pool) const {
  const TargetEncoder& target = model_.targets[0];
  const bool labelled = !target.one_class && table.Find(target.column) != nullptr;
  const TargetValues values =
      labelled ? target.Read(table, model_.habits.style.missing) : TargetValues();
  const Inputs inputs =
      model_.EncodeInputs(table, Rows::AllOf(table), pool, EncodingWarnings::Discard());
  const svm::RowSource vectors = svm::RowsOf(inputs);
  std::string text;
  svm::RowBuffer buffer;
  for (std::size_t row = 0; row < vectors.rows; ++row) {
    const double value = labelled ? values[row] : NAN;
    text += fmt::to_string(labels_.empty() ? std::isnan(value) ? 0 : value
                           : value >= 0    ? labels_[static_cast<std::size_t>(value)]
                                           : 0);
    if (model_.kernel_matrix) {  // LIBSVM finds kernel values by position, so zeros are written too
      text += " 0:0";
      inputs.ForEachInput(
          row, [&](std::size_t input, double x) { text += fmt::format(" {}:{}", input + 1, x); });
    } else {
      const auto [places, cells] = vectors.get(row, buffer);
      for (std::size_t i = 0; i < places.size(); ++i) {
        text += fmt::format(" {}:{}", indices_[places[i]], cells[i]);
      }
    }
    text += '\n';
  }
  return text;
}

}  // namespace lamella::libsvm
