#include "pipeline/train/class_weights.h"

#include <algorithm>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "features/categories/matcher.h"
#include "features/examples.h"

namespace lamella {

std::vector<double> ClassWeightsOf(const TrainOptions& options,
                                   std::span<const TargetEncoder> targets) {
  const std::vector<std::string>& items = options.class_weight;
  const TargetEncoder& target = targets[0];
  if (items.empty()) return {};
  if (targets.size() > 1 || target.classes.empty() || target.one_class) {
    Fail<UsageError>("--class-weight needs a single target with classes; use --weight instead");
  }
  constexpr double kHeaviest = 1e100;
  std::vector<double> weights(target.classes.size(), 1);
  if (items.size() == 1 && items[0] == "balanced") {
    const auto count = static_cast<double>(weights.size());
    std::ranges::transform(target.baseline, weights.begin(),
                           [count](double share) { return share > 0 ? 1 / (count * share) : 1; });
    return weights;
  }
  for (const std::string_view item : items) {
    const std::size_t equals = item.rfind('=');  // a class may be named <=50K
    if (equals == std::string_view::npos) {
      FailChoice("class-weight", item, "balanced, or items such as yes=5,no=1");
    }
    Dictionary name;
    name.Add(item.substr(0, equals));
    const std::uint32_t index = CategoryMatcher().Match(target.classes, name)[0];
    if (index == kNoCategory) {
      Fail("--class-weight names {}, but the classes of {} are {}", Quoted(name[0]),
           Quoted(target.column), QuotedList(target.classes));
    }
    weights[index] = ParseReal("class-weight", item.substr(equals + 1), Between(0, kHeaviest));
  }
  if (std::ranges::max(weights) == 0) Fail<UsageError>("--class-weight leaves no class any weight");
  return weights;
}

}  // namespace lamella
