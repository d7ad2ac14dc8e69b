#include "report/html/mean.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/distributions.h"
#include "report/wording.h"

namespace lamella::report {

bool Mean::IsClearlyNotZero() const {
  return rows >= kFewestRows && value != 0 &&
         StudentTails(value / error, std::min<std::size_t>(std::lround(rows) - 1, 1000)) < 0.05;
}

Point Mean::Interval(double z) const {
  const double z2 = z * z / rows;
  const double half = std::sqrt(z2 * std::max(value * (1 - value), 0.0) + z2 * z2 / 4);
  return {std::max((value + z2 / 2 - half) / (1 + z2), 0.0),
          std::min((value + z2 / 2 + half) / (1 + z2), 1.0)};
}

std::string_view Comparison(double lead, bool clear) {
  if (clear) return lead > 0 ? "clearly better than" : "clearly worse than";
  return lead >= 0 ? "not clearly better than" : "no better than";
}

Card ShareCard(std::string label, const Mean& share) {
  const auto [low, high] = share.Interval();
  return {std::move(label), Percent(share.value),
          fmt::format("95% interval: {} to {}", Percent(low), Percent(high))};
}

}  // namespace lamella::report
