#include "selection/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/bind.h"
#include "lamella/pipeline/learners.h"

namespace lamella {
namespace {

constexpr double kStepOnPath = 2.5;  // the ratio of neighbouring values along a warm-start path

std::optional<double> FirstNumber(const Settings& settings, const std::string& option) {
  const auto found = settings.find(option);
  if (found == settings.end()) return std::nullopt;
  return ParseDouble(found->second.substr(0, found->second.find(',')));
}

// How many times its default an option is in `settings`.
double FactorOf(const Settings& settings, const Settings& defaults, const std::string& option) {
  const std::optional<double> own = FirstNumber(settings, option);
  return own ? *own / FirstNumber(defaults, option).value_or(*own) : 1;
}

// An option is left alone if its default is zero or not a number, or is none of the choices.
bool Applies(const SearchDimension& dimension, const Settings& defaults) {
  if (dimension.choices.empty()) return FirstNumber(defaults, dimension.option) > 0;
  return std::ranges::count(dimension.choices, defaults.at(dimension.option)) > 0;
}

}  // namespace

SettingsSampler::SettingsSampler(const Family& family, const Settings& defaults)
    : family_(family), defaults_(defaults), dimensions_(family.space.dimensions) {
  std::erase_if(dimensions_,
                [&](const SearchDimension& dimension) { return !Applies(dimension, defaults); });
}

std::vector<Settings> SettingsSampler::VaryOne(std::size_t dimension, double most_cost) const {
  const auto& [option, low, high, first, effort, choices] = dimensions_[dimension];
  Settings settings;
  Set(settings, option,
      !choices.empty()
          ? choices[choices[0] == defaults_.at(option) ? 1 : 0]
          : Scaled(option, effort > 0 ? std::min(first, std::pow(most_cost, 1 / effort)) : first));
  return AlongPath(settings);
}

std::vector<Settings> SettingsSampler::Sample(Random& random) const {
  Settings settings;
  for (const auto& [option, low, high, first, effort, choices] : RandomDimensions(
           std::max<std::size_t>(2, (dimensions_.size() + random.Below(2)) / 2), random)) {
    Set(settings, option,
        choices.empty() ? Scaled(option, low * std::pow(high / low, random.Uniform()))
                        : choices[random.Below(choices.size())]);
  }
  return AlongPath(settings);
}

std::vector<Settings> SettingsSampler::Mutate(Settings parent, Random& random) const {
  for (const auto& [option, low, high, first, effort, choices] :
       RandomDimensions(1 + random.Below(2), random)) {
    const double factor =
        FactorOf(parent, defaults_, option) * std::pow(high / low, 0.7 * (random.Uniform() - 0.5));
    Set(parent, option,
        choices.empty() ? Scaled(option, std::clamp(factor, low, high))
                        : choices[random.Below(choices.size())]);
  }
  return AlongPath(parent);
}

std::vector<Settings> SettingsSampler::Crossover(Settings one, const Settings& other) const {
  one.insert(other.begin(), other.end());
  return AlongPath(one);
}

std::vector<SearchDimension> SettingsSampler::RandomDimensions(std::size_t count,
                                                               Random& random) const {
  std::vector<SearchDimension> some = dimensions_;
  random.Shuffle(std::span(some));
  some.resize(std::min(count, some.size()));
  return some;
}

void SettingsSampler::Set(Settings& settings, const std::string& option,
                          const std::string& value) const {
  settings[option] = value;
  if (value == defaults_.at(option)) settings.erase(option);
}

// Multiplies the default by `factor`, rounded to two digits so that a person can retype the result.
// A list gives the widths of layers, which are rounded to multiples of 32 to fill vector registers.
std::string SettingsSampler::Scaled(const std::string& option, double factor) const {
  const std::vector<OptionInfo> options =
      OptionsOfLearner(family_.plan.options().learner, family_.plan.options().settings);
  const std::string& kind = std::ranges::find(options, option, &OptionInfo::name)->placeholder;
  std::vector<std::string> items = SplitList(defaults_.at(option));
  for (std::string& item : items) {
    double value = *ParseDouble(fmt::format("{:.1e}", *ParseDouble(item) * factor));
    const double step = kind.starts_with("N,") && value > 48 ? 32 : 1;
    if (kind.starts_with('N')) value = step * std::max(std::round(value / step), 1.0);
    item = fmt::format("{}", value);
  }
  return JoinList(items);
}

std::vector<Settings> SettingsSampler::AlongPath(const Settings& settings) const {
  const std::string& path = family_.space.path;
  if (std::ranges::count(dimensions_, path, &SearchDimension::option) == 0) return {settings};
  std::vector<Settings> steps;
  for (const double step : {1 / kStepOnPath, 1.0, kStepOnPath}) {
    steps.emplace_back(settings)[path] = Scaled(path, step * FactorOf(settings, defaults_, path));
  }
  return steps;
}

double RelativeCost(const SearchSpace& space, const Settings& defaults, const Settings& settings) {
  double effort = 1;
  for (const SearchDimension& dimension : space.dimensions) {
    if (dimension.effort > 0) {
      effort *= std::pow(FactorOf(settings, defaults, dimension.option), dimension.effort);
    }
  }
  return effort;
}

}  // namespace lamella
