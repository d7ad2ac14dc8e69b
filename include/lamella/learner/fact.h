#pragma once

// A Fact is a named detail of a fitted model that only some learners have, such as the number of
// support vectors of an SVM, or the strongest inputs of a linear model. Each target has its own
// facts.

#include <cstddef>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace lamella {

struct Fact {
  using ByClass = std::vector<std::size_t>;  // a count for each class

  // An input of a linear model, with its weight.
  struct Ranked {
    std::string input;
    double weight;
  };
  // The inputs with the largest weights: a list for each class, or one list for regression.
  using Rankings = std::vector<std::vector<Ranked>>;
  // A number for each of some inputs, such as a kernel's width.
  using ByInput = std::vector<std::pair<std::string, double>>;

  std::string name;  // such as "support_vectors"
  std::variant<std::string, std::size_t, double, ByClass, Rankings, ByInput> value;
};

}  // namespace lamella
