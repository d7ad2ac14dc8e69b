#pragma once

// Settings to try, from a family's ranges around the values that its defaults had: the `centre`.

#include <vector>

#include "base/random.h"
#include "selection/families.h"

namespace lamella {

// Each gives one trial or, if the family has a path, a few steps along it.
class Proposer {
 public:
  // Keeps references to both.
  Proposer(const Family& family, const Settings& centre);

  // There is an opening for each option, which changes that alone, and takes at most so many times
  // as long as the centre.
  [[nodiscard]] std::size_t openings() const { return dimensions_.size(); }
  [[nodiscard]] std::vector<Settings> Opening(std::size_t index, double most_effort) const;

  // About half of the options, from their whole ranges.
  std::vector<Settings> Afresh(Random& random) const;
  // One or two of the parent's options, moved a little.
  std::vector<Settings> Near(Settings parent, Random& random) const;
  // The changes of both, and where they differ, those of the first.
  [[nodiscard]] std::vector<Settings> Both(Settings one, const Settings& other) const;

 private:
  [[nodiscard]] std::vector<SearchDimension> Some(std::size_t count, Random& random) const;
  void Set(Settings& settings, const std::string& option, const std::string& value) const;
  [[nodiscard]] std::string Scaled(const std::string& option, double factor) const;
  [[nodiscard]] std::vector<Settings> AlongPath(const Settings& settings) const;

  const Family& family_;
  const Settings& centre_;
  std::vector<SearchDimension> dimensions_;  // that apply
};

// How many times as long as the centre's a fit may take.
double EffortOf(const Family& family, const Settings& centre, const Settings& settings);

}  // namespace lamella
