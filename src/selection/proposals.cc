#include "selection/proposals.h"

#include <algorithm>
#include <cmath>

#include "base/bind.h"
#include "lamella/pipeline/learners.h"

namespace lamella {
namespace {

constexpr double kStepOnPath = 2.5;

std::optional<double> FirstNumber(const Settings& settings, const std::string& option) {
  const auto found = settings.find(option);
  if (found == settings.end()) return std::nullopt;
  return ParseDouble(found->second.substr(0, found->second.find(',')));
}

double FactorOf(const Settings& settings, const Settings& centre, const std::string& option) {
  const std::optional<double> own = FirstNumber(settings, option);
  return own ? *own / FirstNumber(centre, option).value_or(*own) : 1;
}

bool Applies(const SearchDimension& dimension, const Settings& centre) {
  if (dimension.choices.empty()) return FirstNumber(centre, dimension.option) > 0;
  return std::ranges::count(dimension.choices, centre.at(dimension.option)) > 0;
}

}  // namespace

Proposer::Proposer(const Family& family, const Settings& centre)
    : family_(family), centre_(centre), dimensions_(family.space.dimensions) {
  std::erase_if(dimensions_,
                [&](const SearchDimension& dimension) { return !Applies(dimension, centre); });
}

std::vector<Settings> Proposer::Opening(std::size_t index, double most_effort) const {
  const auto& [option, low, high, first, effort, choices] = dimensions_[index];
  Settings settings;
  Set(settings, option,
      !choices.empty()
          ? choices[choices[0] == centre_.at(option) ? 1 : 0]
          : Scaled(option,
                   effort > 0 ? std::min(first, std::pow(most_effort, 1 / effort)) : first));
  return AlongPath(settings);
}

std::vector<Settings> Proposer::Afresh(Random& random) const {
  Settings settings;
  for (const auto& [option, low, high, first, effort, choices] :
       Some(std::max<std::size_t>(2, (dimensions_.size() + random.Below(2)) / 2), random)) {
    Set(settings, option,
        choices.empty() ? Scaled(option, low * std::pow(high / low, random.Uniform()))
                        : choices[random.Below(choices.size())]);
  }
  return AlongPath(settings);
}

std::vector<Settings> Proposer::Near(Settings parent, Random& random) const {
  for (const auto& [option, low, high, first, effort, choices] :
       Some(1 + random.Below(2), random)) {
    const double factor =
        FactorOf(parent, centre_, option) * std::pow(high / low, 0.7 * (random.Uniform() - 0.5));
    Set(parent, option,
        choices.empty() ? Scaled(option, std::clamp(factor, low, high))
                        : choices[random.Below(choices.size())]);
  }
  return AlongPath(parent);
}

std::vector<Settings> Proposer::Both(Settings one, const Settings& other) const {
  one.insert(other.begin(), other.end());
  return AlongPath(one);
}

std::vector<SearchDimension> Proposer::Some(std::size_t count, Random& random) const {
  std::vector<SearchDimension> some = dimensions_;
  random.Shuffle(std::span(some));
  some.resize(std::min(count, some.size()));
  return some;
}

void Proposer::Set(Settings& settings, const std::string& option, const std::string& value) const {
  settings[option] = value;
  if (value == centre_.at(option)) settings.erase(option);
}

// To two digits, so that a person can read and retype it. A list is of layers, which fill the
// vector registers in steps of 32.
std::string Proposer::Scaled(const std::string& option, double factor) const {
  const std::vector<OptionInfo> options =
      OptionsOfLearner(family_.options.learner, family_.options.settings);
  const std::string& kind = std::ranges::find(options, option, &OptionInfo::name)->placeholder;
  std::vector<std::string> items = SplitList(centre_.at(option));
  for (std::string& item : items) {
    double value = *ParseDouble(fmt::format("{:.1e}", *ParseDouble(item) * factor));
    const double step = kind.starts_with("N,") && value > 48 ? 32 : 1;
    if (kind.starts_with('N')) value = step * std::max(std::round(value / step), 1.0);
    item = fmt::format("{}", value);
  }
  return JoinList(items);
}

std::vector<Settings> Proposer::AlongPath(const Settings& settings) const {
  const std::string& path = family_.space.path;
  if (std::ranges::count(dimensions_, path, &SearchDimension::option) == 0) return {settings};
  std::vector<Settings> steps;
  for (const double step : {1 / kStepOnPath, 1.0, kStepOnPath}) {
    steps.emplace_back(settings)[path] = Scaled(path, step * FactorOf(settings, centre_, path));
  }
  return steps;
}

double EffortOf(const Family& family, const Settings& centre, const Settings& settings) {
  double effort = 1;
  for (const SearchDimension& dimension : family.space.dimensions) {
    if (dimension.effort > 0) {
      effort *= std::pow(FactorOf(settings, centre, dimension.option), dimension.effort);
    }
  }
  return effort;
}

}  // namespace lamella
