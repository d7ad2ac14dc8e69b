#pragma once

// These functions read and write the model file of LIBSVM's svm-train.

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/libsvm/data.h"
#include "svm/model.h"

namespace lamella::libsvm {

// The number of prob_density_marks of a one-class model with probabilities.
inline constexpr std::size_t kDensityMarks = 10;

// The contents of a model file, except for the support vectors.
struct Model {
  svm::SvmModel svm_model;
  std::vector<double> labels;   // of the classes
  bool has_sigmoids = false;    // Platt scaling (-b 1); true even with one class and so no sigmoid
  std::optional<double> sigma;  // for regression, the scale of the Laplace distribution of errors
  std::vector<double> marks;    // for one-class, decision values at which the probability steps up

  [[nodiscard]] bool HasProbabilities() const { return has_sigmoids || sigma || !marks.empty(); }

  // Returns the label or the regression value for one row's decision values. If `probabilities` is
  // not null, it receives the class probabilities, and the most probable class is predicted.
  double Predict(std::span<const double> decisions, std::vector<double>* probabilities) const;
};

// Returns the text of the file, as pieces to concatenate.
std::vector<std::string> WriteModel(const Model& model, const svm::RowSource& support,
                                    ThreadPool& pool);

// A model with its support vectors.
struct LoadedModel {
  Model model;
  Data support;
};

// Throws Error if the file is truncated or invalid.
LoadedModel ReadModel(const std::filesystem::path& path, ThreadPool& pool);

}  // namespace lamella::libsvm
