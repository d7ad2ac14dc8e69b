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

bool Applies(const Dimension& dimension, const Settings& centre) {
  if (dimension.choices.empty()) return FirstNumber(centre, dimension.option) > 0;
  return std::ranges::count(dimension.choices, centre.at(dimension.option)) > 0;
}

// To two digits, so that a person can read and retype it.
std::string Scaled(const Family& family, const Settings& centre, const std::string& option,
                   double factor) {
  const std::vector<OptionInfo> options =
      OptionsOfLearner(family.options.learner, family.options.settings);
  const bool whole = std::ranges::find(options, option, &OptionInfo::name)->placeholder[0] == 'N';
  std::vector<std::string> items = SplitList(centre.at(option));
  for (std::string& item : items) {
    double value = *ParseDouble(fmt::format("{:.1e}", *ParseDouble(item) * factor));
    // Sizes in steps of 32 fill the vector registers.
    if (whole)
      value = value > 48 && option != "epochs" ? 32 * std::round(value / 32)
                                               : std::max(std::round(value), 1.0);
    item = fmt::format("{}", value);
  }
  return JoinList(items);
}

void Set(Settings& settings, const Settings& centre, const std::string& option,
         const std::string& value) {
  settings[option] = value;
  if (value == centre.at(option)) settings.erase(option);
}

}  // namespace

std::vector<Settings> Propose(const Family& family, const Settings& centre, const Settings* parent,
                              Random& random) {
  std::vector<Dimension> dimensions = family.space.dimensions;
  std::erase_if(dimensions,
                [&](const Dimension& dimension) { return !Applies(dimension, centre); });
  random.Shuffle(std::span(dimensions));
  const std::size_t count = dimensions.size();
  const std::size_t moves =
      std::min(count, parent != nullptr ? 1 + random.Below(2)
                                        : std::max<std::size_t>(2, (count + random.Below(2)) / 2));
  Settings settings = parent != nullptr ? *parent : Settings();
  for (const Dimension& dimension : std::span(dimensions).first(moves)) {
    const std::string& option = dimension.option;
    if (!dimension.choices.empty()) {
      Set(settings, centre, option, dimension.choices[random.Below(dimension.choices.size())]);
      continue;
    }
    const double span = dimension.high / dimension.low;
    const double factor = parent != nullptr ? FactorOf(settings, centre, option) *
                                                  std::pow(span, 0.7 * (random.Uniform() - 0.5))
                                            : dimension.low * std::pow(span, random.Uniform());
    Set(settings, centre, option,
        Scaled(family, centre, option, std::clamp(factor, dimension.low, dimension.high)));
  }

  const std::string& path = family.space.path;
  if (std::ranges::count(dimensions, path, &Dimension::option) == 0) return {settings};
  std::vector<Settings> steps;
  for (const double step : {1 / kStepOnPath, 1.0, kStepOnPath}) {
    steps.emplace_back(settings)[path] =
        Scaled(family, centre, path, step * FactorOf(settings, centre, path));
  }
  return steps;
}

double EffortOf(const Family& family, const Settings& centre, const Settings& settings) {
  double effort = 1;
  for (const Dimension& dimension : family.space.dimensions) {
    if (dimension.effort > 0)
      effort *= std::pow(FactorOf(settings, centre, dimension.option), dimension.effort);
  }
  return effort;
}

}  // namespace lamella
