#include "pipeline/train/decision_rule.h"

#include <algorithm>
#include <set>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/categories/matcher.h"
#include "features/examples.h"

namespace lamella {
namespace {

constexpr std::size_t kMostClasses = 1000;  // as many as a confusion matrix has
constexpr double kGreatestCost = 1e100;

std::uint32_t FindClass(const TargetEncoder& target, std::string_view name) {
  Dictionary names;
  names.Add(name);
  return CategoryMatcher().Match(target.classes, names)[0];
}

Threshold ThresholdOf(std::string_view text, const TargetEncoder& target) {
  const std::size_t equals = text.rfind('=');  // a class may be named <=50K
  const bool named = equals != std::string_view::npos;
  return {named ? ClassNamed(target, text.substr(0, equals), MakeMessage("--threshold")) : 1,
          ParseReal("threshold", named ? text.substr(equals + 1) : text, Between(0, 1))};
}

// A class may itself have a colon, so the pair is cut at the first colon between two classes.
std::size_t PlaceOfPair(std::string_view pair, const TargetEncoder& target) {
  std::size_t colon = pair.find(':');
  for (std::size_t at = colon; at != std::string_view::npos; at = pair.find(':', at + 1)) {
    if (FindClass(target, pair.substr(0, at)) == kNoCategory) continue;
    colon = at;
    if (FindClass(target, pair.substr(at + 1)) != kNoCategory) break;
  }
  const std::size_t actual = ClassNamed(target, pair.substr(0, colon), MakeMessage("--costs"));
  return actual * target.classes.size() +
         ClassNamed(target, pair.substr(colon + 1), MakeMessage("--costs"));
}

// A right prediction costs 0 and a wrong one 1, unless an item says otherwise.
std::vector<double> CostsOf(std::span<const std::string> items, const TargetEncoder& target) {
  const std::size_t classes = target.classes.size();
  if (classes > kMostClasses) Fail<UsageError>("--costs takes at most {} classes", kMostClasses);
  std::vector<double> costs(classes * classes, 1);
  for (std::size_t k = 0; k < classes; ++k) costs[k * classes + k] = 0;
  std::set<std::size_t> given;
  for (const std::string_view item : items) {
    const std::size_t equals = item.rfind('=');
    const std::string_view pair = item.substr(0, equals);
    if (equals == std::string_view::npos || pair.find(':') == std::string_view::npos) {
      FailChoice("costs", item, "items ACTUAL:PREDICTED=X, such as yes:no=5");
    }
    const std::size_t place = PlaceOfPair(pair, target);
    if (!given.insert(place).second) Fail<UsageError>("--costs gives {} twice", Quoted(pair));
    costs[place] =
        ParseReal("costs", item.substr(equals + 1), Between(-kGreatestCost, kGreatestCost));
  }
  return costs;
}

}  // namespace

std::size_t ClassNamed(const TargetEncoder& target, std::string_view name, const Message& option) {
  const std::uint32_t index = FindClass(target, name);
  if (index != kNoCategory) return index;
  Fail("{} names {}, but the classes of {} are {}", option, Quoted(name), Quoted(target.column),
       QuotedList(target.classes));
}

void SetDecisionRule(const TrainOptions& options, std::span<TargetEncoder> targets) {
  const auto has_classes = [](const TargetEncoder& own) { return !own.classes.empty(); };
  if (!options.costs.empty()) {
    RefuseIf(std::ranges::count_if(targets, has_classes) != 1,
             "--costs needs a single target with classes");
    TargetEncoder& target = *std::ranges::find_if(targets, has_classes);
    target.costs = CostsOf(options.costs, target);
  }
  if (options.threshold.empty()) return;
  bool has_binary = false;
  for (TargetEncoder& target : targets) {
    if (target.classes.size() != 2) continue;
    target.threshold = ThresholdOf(options.threshold, target);
    has_binary = true;
  }
  if (has_binary) return;
  Fail<UsageError>("--threshold needs a target with two classes{}",
                   std::ranges::any_of(targets, has_classes)
                       ? MakeMessage("; for more, use --costs")
                       : Message());
}

}  // namespace lamella
