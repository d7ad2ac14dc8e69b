#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

namespace lamella {

// Something that a model of one kind can tell about its fit to a target.
struct Fact {
  using ByClass = std::vector<std::size_t>;
  struct Ranked {
    std::string input;
    double weight;
  };
  using Rankings = std::vector<std::vector<Ranked>>;  // one for each class, or one for a quantity

  std::string name;  // such as "support_vectors"
  std::variant<std::string, std::size_t, double, ByClass, Rankings> value;
};

}  // namespace lamella
