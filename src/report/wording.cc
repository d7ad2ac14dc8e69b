#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "lamella/base/text.h"

namespace lamella::report {

std::string Number(double value, int digits) {
  const double size = std::abs(value);
  if (!(size >= 10 && size < 1e15)) return fmt::format("{:.{}g}", value + 0.0, digits);
  std::string text =
      fmt::format("{:.{}f}", size, std::max(digits - 1 - static_cast<int>(std::log10(size)), 0));
  const std::size_t point = std::min(text.find('.'), text.size());
  if (point < text.size()) {
    text.erase(text.find_last_not_of('0') == point ? point : text.find_last_not_of('0') + 1);
  }
  for (std::size_t end = point; end > 3; end -= 3) text.insert(end - 3, ",");
  return (value < 0 ? "-" : "") + text;
}

std::string NumberTo(double value, double step) {
  if (!(step > 0) || value == 0) return Number(value, 6);
  return Number(value, static_cast<int>(std::clamp(1 + std::floor(std::log10(std::abs(value))) -
                                                       std::floor(std::log10(step)),
                                                   2.0, 15.0)));
}

std::string Percent(double share) {
  const double nearest_end = std::min(share, 1 - share);
  const int decimals =
      nearest_end <= 1e-9 ? 0 : std::clamp(static_cast<int>(-1 - std::log10(nearest_end)), 1, 5);
  return fmt::format("{:.{}f}%", 100 * share, decimals);
}

std::string Brief(std::string_view text, std::size_t most) {
  std::vector<std::size_t> starts;  // the offset of each UTF-8 character
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  if (starts.size() <= most) return Printable(text);
  return Printable(text.substr(0, starts[most / 2])) + "…" +
         Printable(text.substr(starts[starts.size() - (most - 1) / 2]));
}

std::string SomeOf(std::span<const std::string> names) {
  constexpr std::size_t kShown = 8;
  const auto shown = names.first(std::min(names.size(), kShown));
  return fmt::format("{}{}", fmt::join(shown, ", "), names.size() > kShown ? ", ..." : "");
}

std::string UnitOf(const ModelInfo& model) {
  return model.sequences && model.sequences->label_per == LabelPer::kSequence ? "sequence" : "row";
}

std::string Treatment(const ColumnInfo& column, std::span<const TargetInfo> targets) {
  const auto target = std::ranges::find(targets, column.name, &TargetInfo::name);
  if (column.kind == ColumnKind::kTarget && target != targets.end()) {
    if (target->classes.empty()) return "regression";
    return fmt::format("classification, {}: {}", Count(target->classes.size(), "class"),
                       SomeOf(target->classes));
  }
  if (HasRole(column.kind)) return "";
  if (!IsInput(column.kind)) {
    return column.detail.empty() ? "set aside" : "set aside: " + column.detail;
  }
  if (column.gaps == 0) return column.detail;
  return column.detail + (column.detail.empty() ? "" : ", ") +
         fmt::format("{} missing", column.gaps);
}

}  // namespace lamella::report
