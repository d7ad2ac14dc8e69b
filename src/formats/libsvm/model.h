#pragma once

// LIBSVM's model file.

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/libsvm/data.h"
#include "svm/machine.h"

namespace lamella::libsvm {

inline constexpr std::size_t kDensityMarks = 10;

// All but the support vectors.
struct Model {
  svm::Machine machine;
  std::vector<double> labels;   // of the classes
  bool has_sigmoids = false;    // a single class has none, and may still say so
  std::optional<double> sigma;  // regression: the scale of a Laplace distribution of its errors
  std::vector<double> marks;    // one-class: decision values at which the probability steps up

  [[nodiscard]] bool HasProbabilities() const { return has_sigmoids || sigma || !marks.empty(); }

  // The label or the value for one row. With `probabilities`, it fills them in, and takes the most
  // probable class.
  double Answer(std::span<const double> decisions, std::vector<double>* probabilities) const;
};

// The text of the file, in pieces.
std::vector<std::string> WriteModel(const Model& model, const svm::Vectors& support,
                                    ThreadPool& pool);

struct LoadedModel {
  Model model;
  Data support;
};

// Throws Error unless the file is whole and sound.
LoadedModel ReadModel(const std::filesystem::path& path, ThreadPool& pool);

}  // namespace lamella::libsvm
