#pragma once

// A SettingsSampler proposes settings for new trials of a search. A learner's SearchSpace gives
// each option's range as factors on its default, so the sampler also needs the values that the
// defaults resolved to on the data at hand.

#include <cstddef>
#include <string>
#include <vector>

#include "base/random.h"
#include "selection/families.h"

namespace lamella {

// Each method returns the settings of one trial. If the learner can warm-start along an option
// (SearchSpace::path), such as an SVM's cost, it returns three trials with neighbouring values of
// that option. Settings list only the options that differ from the defaults.
class SettingsSampler {
 public:
  // Keeps references to both.
  SettingsSampler(const Family& family, const Settings& defaults);

  // The number of options that can be varied.
  [[nodiscard]] std::size_t dimensions() const { return dimensions_.size(); }

  // Changes one option alone, by its most promising step. The step is shortened if a fit would
  // otherwise take over `most_cost` times as long as with the defaults.
  [[nodiscard]] std::vector<Settings> VaryOne(std::size_t dimension, double most_cost) const;

  // Draws about half of the options from their whole ranges, log-uniformly.
  std::vector<Settings> Sample(Random& random) const;
  // Moves one or two of the parent's options a little.
  std::vector<Settings> Mutate(Settings parent, Random& random) const;
  // Combines the changes of two trials. Where both change an option, the first wins.
  [[nodiscard]] std::vector<Settings> Crossover(Settings one, const Settings& other) const;

 private:
  [[nodiscard]] std::vector<SearchDimension> RandomDimensions(std::size_t count,
                                                              Random& random) const;
  void Set(Settings& settings, const std::string& option, const std::string& value) const;
  [[nodiscard]] std::string Scaled(const std::string& option, double factor) const;
  [[nodiscard]] std::vector<Settings> AlongPath(const Settings& settings) const;

  const Family& family_;
  const Settings& defaults_;
  std::vector<SearchDimension> dimensions_;  // those of the family's that apply with these defaults
};

// Estimates how many times as long a fit takes with `settings` as with `defaults`.
double RelativeCost(const SearchSpace& space, const Settings& defaults, const Settings& settings);

}  // namespace lamella
