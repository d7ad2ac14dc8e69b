// Draws a directed acyclic graph on a Page, as an inline SVG.

#include <fmt/core.h>

#include <algorithm>

#include "report/html/page.h"

namespace lamella::report {
namespace {

constexpr double kWidth = 270;
constexpr double kHeight = 44;
constexpr double kGap = 26;
constexpr double kMargin = 80;  // for the arrows that go round boxes

struct Place {
  std::size_t level = 0;
  std::size_t order = 0;  // the position within that level, from the left
};

}  // namespace

void Page::Diagram(const std::vector<Box>& boxes) {
  std::vector<Place> places;
  std::vector<std::size_t> counts;  // the number of boxes in each level
  for (const Box& box : boxes) {
    Place place;
    for (const std::size_t from : box.from) {
      place.level = std::max(place.level, places[from].level + 1);
    }
    counts.resize(std::max(counts.size(), place.level + 1));
    place.order = counts[place.level]++;
    places.push_back(place);
  }
  const double width =
      static_cast<double>(std::ranges::max(counts)) * (kWidth + kGap) + 2 * kMargin;
  const auto middle = [&](const Place& place) {
    const double offset =
        static_cast<double>(place.order) - static_cast<double>(counts[place.level] - 1) / 2;
    return width / 2 + offset * (kWidth + kGap);
  };
  const auto top = [](const Place& place) {
    return 2 + static_cast<double>(place.level) * (kHeight + kGap);
  };

  std::string arrows;
  std::string labelled;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const double x = middle(places[i]);
    const double y = top(places[i]);
    for (const std::size_t from : boxes[i].from) {
      const Place& source = places[from];
      arrows += source.level + 1 == places[i].level
                    ? fmt::format(R"(<path d="M{} {}L{} {}"/>)", middle(source),
                                  top(source) + kHeight, x, y)
                    : fmt::format(R"(<path d="M{0} {1}C{2} {1} {2} {4} {3} {4}"/>)",
                                  middle(source) + kWidth / 2, top(source) + kHeight / 2, width,
                                  x + kWidth / 2, y + kHeight / 2);
    }
    labelled += fmt::format(
        R"(<rect x="{}" y="{}" width="{}" height="{}" rx="6"/><text x="{}" y="{}" class="name">{}</text>)"
        R"(<text x="{}" y="{}">{}</text>)",
        x - kWidth / 2, y, kWidth, kHeight, x, y + 18, Escaped(boxes[i].name), x, y + 35,
        Escaped(boxes[i].detail));
  }
  body_ += fmt::format(
      R"(<svg class="diagram" role="img" aria-label="The layers of the net" viewBox="0 0 {0} {1}" width="{0}">)"
      R"(<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">)"
      R"(<polygon points="0,0 8,4 0,8"/></marker>{2}{3}</svg>)"
      "\n",
      width, top({counts.size()}) - kGap + 2, arrows, labelled);
}

}  // namespace lamella::report
