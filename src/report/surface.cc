// What the model says over two columns, with the others held still.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/fail.h"
#include "base/strings.h"
#include "data/names.h"
#include "pipeline/probe.h"
#include "report/numbers.h"

namespace lamella::report {
namespace {

constexpr std::size_t kSide = 81;
constexpr std::size_t kMostDots = 400;
constexpr std::size_t kMostRings = 200;

struct Side {
  Attribute attribute;
  std::vector<double> values;  // in the sample's rows
  Point range;
  std::size_t distinct;

  [[nodiscard]] bool Holds(double value) const { return value >= range[0] && value <= range[1]; }
  [[nodiscard]] double At(std::size_t step) const {
    return std::lerp(range[0], range[1], static_cast<double>(step) / (kSide - 1));
  }
};

// Nothing unless it is numbers that vary.
std::optional<Side> SideOf(const Study& study, const Attribute& attribute) {
  if (std::holds_alternative<DateRule>(RuleFor(study.model, attribute.column).rule))
    return std::nullopt;
  std::vector<double> values = NumbersOf(study, study.sample, attribute);
  std::vector<double> sorted = SortedFinite(values);
  if (sorted.empty() || sorted.front() == sorted.back()) return std::nullopt;
  Point range = {sorted[sorted.size() / 100], sorted[sorted.size() - 1 - sorted.size() / 100]};
  if (range[0] == range[1]) range = {sorted.front(), sorted.back()};
  const double margin = 0.05 * (range[1] - range[0]);
  const std::size_t distinct = std::ranges::unique(sorted).begin() - sorted.begin();
  return Side{attribute, std::move(values), {range[0] - margin, range[1] + margin}, distinct};
}

std::vector<Side> NamedSides(const Study& study) {
  const std::vector<Attribute> all = AttributesOf(study.model);
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &Attribute::Name);
  std::vector<Side> sides;
  for (const std::string& name : study.options.surface) {
    const std::optional<std::size_t> found = FindName(DictionaryOf(names), name);
    if (!found)
      Fail<UsageError>("--surface names {}, but the model's inputs are {}", Quoted(name),
                       QuotedList(names));
    std::optional<Side> side = SideOf(study, all[*found]);
    if (!side)
      Fail<UsageError>("--surface needs numbers that vary, and {} holds none", Quoted(name));
    sides.push_back(std::move(*side));
  }
  return sides;
}

// The most important that have many values, or else any.
std::vector<Side> LikeliestSides(const Study& study) {
  constexpr std::size_t kMostTried = 30;
  std::vector<Side> sides;
  for (const Attribute& attribute : study.attributes) {
    if (sides.size() == kMostTried) break;
    if (std::optional<Side> side = SideOf(study, attribute)) sides.push_back(std::move(*side));
  }
  std::ranges::stable_partition(sides, [](const Side& side) { return side.distinct > 10; });
  sides.resize(std::min<std::size_t>(sides.size(), 2));
  return sides;
}

// Over the grid. Columns without a typical cell, such as text, are those of one row.
TargetPredictions PredictOver(const Study& study, std::span<const Side> sides) {
  constexpr std::size_t kLinesAtOnce = 9;
  Probe probe(
      study.model, study.sample,
      std::vector<std::uint32_t>(kSide * kLinesAtOnce, study.rows.indices[study.rows.size() / 2]),
      study.team);
  for (const InputRule* input : study.model.AllRules()) {
    if (!input->profile) continue;
    const auto* category = std::get_if<CategoryRule>(&input->rule);
    const Probe::Value typical =
        category != nullptr ? category->levels[0]
                            : Probe::ValueOf(*input, input->profile->deciles[Profile::kParts / 2]);
    probe.Apply(probe.Set({input->column}, {&typical, 1}));
  }
  std::vector<Probe::Value> across(kSide);
  for (std::size_t i = 0; i < kSide; ++i) across[i] = sides[0].At(i);
  probe.Apply(probe.Set(sides[0].attribute, across));
  Predicted all;
  for (std::size_t line = 0; line < kSide; line += kLinesAtOnce) {
    std::vector<Probe::Value> up(kSide * kLinesAtOnce);
    for (std::size_t i = 0; i < up.size(); ++i) up[i] = sides[1].At(line + i / kSide);
    AppendRows(all, probe.Predict(probe.Set(sides[1].attribute, up)));
  }
  return all[study.target];
}

// Marching squares. `crossing(a, b)` is how far from one cell to its neighbour their border lies.
void AddBorders(Regions& regions, const std::function<double(std::size_t, std::size_t)>& crossing) {
  const auto place = [](std::size_t cell) {
    return Point{static_cast<double>(cell % kSide), std::floor(static_cast<double>(cell) / kSide)};
  };
  const auto rounded = [](double steps) { return std::round(1e4 * steps / (kSide - 1)) / 1e4; };
  for (std::size_t cell = 0; cell + kSide + 1 < kSide * kSide; ++cell) {
    if (cell % kSide == kSide - 1) continue;
    const std::array corners = {cell, cell + 1, cell + kSide + 1, cell + kSide, cell};
    std::vector<Point> ends;
    for (std::size_t i = 0; i < 4; ++i) {
      const auto [a, b] = std::minmax(corners.at(i), corners.at(i + 1));
      if (regions.cells[a] == regions.cells[b]) continue;
      const double way = crossing(a, b);
      const double t = way >= 0 && way <= 1 ? way : 0.5;
      ends.push_back({rounded(std::lerp(place(a)[0], place(b)[0], t)),
                      rounded(std::lerp(place(a)[1], place(b)[1], t))});
    }
    if (ends.size() == 2) regions.borders.push_back({ends[0], ends[1]});
    const Point middle = {rounded(place(cell)[0] + 0.5), rounded(place(cell)[1] + 0.5)};
    for (std::size_t i = 0; ends.size() > 2 && i < ends.size(); ++i)
      regions.borders.push_back({ends[i], middle});
  }
}

// `order` has the classes that have a series, and gets any others that occur.
Regions OfClasses(const Study& study, const TargetPredictions& predicted,
                  std::vector<std::size_t> order) {
  const TargetInfo& target = study.info();
  Regions regions;
  for (const std::size_t label : predicted.labels) {
    if (std::ranges::count(order, label) == 0) order.push_back(label);
    regions.cells.push_back(std::ranges::find(order, label) - order.begin());
  }
  for (const std::size_t k : order) regions.names.push_back(Brief(target.classes[k], 24));
  const auto rating = [&](std::size_t cell, std::size_t k) {
    return RatingsOf(predicted)[cell * target.classes.size() + k];
  };
  AddBorders(regions, [&](std::size_t a, std::size_t b) {
    const auto lead = [&](std::size_t cell) -> double {
      if (target.threshold)
        return rating(cell, target.threshold->of_class) - target.threshold->probability;
      const double own = rating(cell, predicted.labels[a]);
      const double other = rating(cell, predicted.labels[b]);
      return predicted.scores.empty() ? std::log(own / other) : own - other;
    };
    return lead(a) / (lead(a) - lead(b));
  });
  return regions;
}

// Bands between round numbers.
Regions OfQuantity(std::span<const double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  Regions regions{.ordered = true, .cells = std::vector<std::uint32_t>(values.size())};
  const double rough = (high - low) / 10;
  if (!(rough > 1e-9 * std::max(std::abs(high), 1e-290))) {
    regions.names = {Number(low)};
    return regions;
  }
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
  const double first = std::floor(low / step);
  const auto edge = [&](std::size_t band) { return (first + static_cast<double>(band)) * step; };
  for (std::size_t i = 0; i < values.size(); ++i)
    regions.cells[i] = static_cast<std::uint32_t>(std::floor(values[i] / step) - first);
  for (std::size_t band = 0, last = std::ranges::max(regions.cells); band <= last; ++band) {
    regions.names.push_back(
        fmt::format("{} to {}", NumberTo(edge(band), step), NumberTo(edge(band + 1), step)));
  }
  AddBorders(regions, [&](std::size_t a, std::size_t b) {
    return (edge(std::max(regions.cells[a], regions.cells[b])) - values[a]) /
           (values[b] - values[a]);
  });
  return regions;
}

std::vector<Series> Dots(const Study& study, std::span<const Side> sides,
                         std::span<const std::size_t> classes) {
  const TargetValues actual = study.model.targets[study.target].Read(study.sample, study.missing());
  std::vector<Series> all(std::max<std::size_t>(classes.size(), 1), {"", Series::Mark::kDots});
  for (std::size_t i = 0; i < classes.size() && !study.info().one_class; ++i)
    all[i].name = Brief(study.info().classes[classes[i]], 24);

  for (const std::size_t row : study.rows.Sample(classes.empty() ? kMostDots / 2 : kMostDots)) {
    const std::size_t series =
        classes.empty() ? 0 : std::ranges::find(classes, actual[row], [](std::size_t k) {
                                return static_cast<double>(k);
                              }) - classes.begin();
    const Point point = {sides[0].values[row], sides[1].values[row]};
    if (series < all.size() && sides[0].Holds(point[0]) && sides[1].Holds(point[1]))
      all[series].points.push_back(point);
  }
  return all;
}

// In the column's own units.
double ValueIn(const ModelParts& model, const Inputs& vectors, std::size_t row,
               const Attribute& attribute) {
  const auto& rule = RuleFor(model, attribute.column).rule;
  if (const auto* sparse = std::get_if<SparseRule>(&rule)) {
    const std::size_t input =
        model.inputs.Shape().Width() - model.inputs.Shape().sparse + attribute.sparse.begin;
    double value = 0;
    vectors.ForEachSparse(row,
                          [&](std::size_t own, float entry) { value += own == input ? entry : 0; });
    return value / sparse->factors()[attribute.sparse.begin];
  }
  const auto* number = std::get_if<NumberRule>(&rule);
  return (number != nullptr ? number->scaler : std::get<DenseRule>(rule).scaler)
      .Undo(vectors.numbers[row * vectors.shape.numbers + attribute.numbers.begin]);
}

std::optional<Series> SupportVectors(const ModelParts& model, std::span<const Side> sides) {
  const Inputs* vectors = model.predictor ? model.predictor->SupportVectors() : nullptr;
  if (vectors == nullptr) return std::nullopt;
  Series rings{vectors->rows > kMostRings ? fmt::format("{} of {} support vectors", kMostRings,
                                                        Number(static_cast<double>(vectors->rows)))
                                          : "support vectors",
               Series::Mark::kRings};
  for (const std::size_t row : Rows::First(vectors->rows).Sample(kMostRings)) {
    const Point point = {ValueIn(model, *vectors, row, sides[0].attribute),
                         ValueIn(model, *vectors, row, sides[1].attribute)};
    if (sides[0].Holds(point[0]) && sides[1].Holds(point[1])) rings.points.push_back(point);
  }
  return rings;
}

}  // namespace

void AddSurface(const Study& study, Page& page) {
  if (study.model.kernel_matrix) return;
  const std::vector<Side> sides =
      study.options.surface.empty() ? LikeliestSides(study) : NamedSides(study);
  if (sides.size() < 2) return;
  const std::size_t count = study.info().classes.size();
  const std::vector<std::size_t> classes =
      count == 2 ? std::vector<std::size_t>{0, 1} : study.ClassesToShow(Study::kMostStyles);
  const TargetPredictions predicted = PredictOver(study, sides);
  const auto axis = [&](std::size_t i) {
    return Axis{.label = Brief(sides[i].attribute.Name(), 40), .range = sides[i].range};
  };
  Chart chart{fmt::format("Over {} and {}", axis(0).label, axis(1).label),
              count == 0 ? "The darker, the higher the prediction. The dots are some of the rows."
                         : "Each region is labelled with the class that it predicts. The marks are "
                           "some of the rows, by their actual class.",
              axis(0),
              axis(1),
              Dots(study, sides, classes),
              count == 0 ? OfQuantity(predicted.values) : OfClasses(study, predicted, classes)};
  if (std::optional<Series> rings = SupportVectors(study.model, sides))
    chart.series.push_back(std::move(*rings));
  if (study.attributes.size() > 2) {
    chart.caption +=
        " All other columns are held at a typical value, so a row may be predicted otherwise than "
        "the place where it lies.";
  }
  page.Section("Decision surface");
  page.Charts({std::move(chart)});
}

}  // namespace lamella::report
