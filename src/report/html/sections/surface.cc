// The section with the decision surface: the model's predictions over two columns, with the other
// columns held at typical values.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "pipeline/explain/probe.h"
#include "report/html/sections/sections.h"

namespace lamella::report {
namespace {

constexpr std::size_t kSide = 81;  // grid points along each axis
constexpr std::size_t kMostMarks = 400;
constexpr std::size_t kMostRings = 200;

// One axis of the surface.
struct Side {
  Attribute attribute;
  std::vector<double> values;  // in the sample's rows
  Point range;
  std::size_t distinct;  // the number of distinct values

  [[nodiscard]] bool Holds(double value) const { return value >= range[0] && value <= range[1]; }
  [[nodiscard]] double At(double share) const { return std::lerp(range[0], range[1], share); }
};

// Returns nothing unless the attribute is numeric and not constant.
std::optional<Side> SideOf(const Analysis& analysis, const Attribute& attribute) {
  if (FeatureFor(analysis.model, attribute.column).encoder->date_form() != nullptr) {
    return std::nullopt;
  }
  std::vector<double> values = analysis.NumbersOf(attribute);
  std::vector<double> sorted = SortedFinite(values);
  if (sorted.empty() || sorted.front() == sorted.back()) return std::nullopt;
  Point range = {sorted[sorted.size() / 100], sorted[sorted.size() - 1 - sorted.size() / 100]};
  if (range[0] == range[1]) range = {sorted.front(), sorted.back()};
  const double margin = 0.05 * (range[1] - range[0]);
  const std::size_t distinct = std::ranges::unique(sorted).begin() - sorted.begin();
  // An input that is never negative, such as an exposure, may not be allowed to be.
  const double low = range[0] >= 0 ? std::max(range[0] - margin, 0.0) : range[0] - margin;
  return Side{attribute, std::move(values), {low, range[1] + margin}, distinct};
}

std::vector<Side> NamedSides(const Analysis& analysis) {
  const std::vector<Attribute> all = AttributesOf(analysis.model);
  const std::vector<std::string> names = Mapped(all, &Attribute::Name);
  std::vector<Side> sides;
  for (const std::string& name : analysis.options.surface) {
    const std::optional<std::size_t> found = FindName(DictionaryOf(names), name);
    if (!found) {
      Fail<UsageError>("--surface names {}, but the model's inputs are {}", Quoted(name),
                       QuotedList(names));
    }
    std::optional<Side> side = SideOf(analysis, all[*found]);
    if (!side) {
      Fail<UsageError>("--surface needs numbers that vary, and {} holds none", Quoted(name));
    }
    sides.push_back(std::move(*side));
  }
  return sides;
}

// Picks the two most important numeric attributes, and prefers those with many distinct values.
std::vector<Side> DefaultSides(const Analysis& analysis) {
  constexpr std::size_t kMostTried = 30;
  std::vector<Side> sides;
  for (const Attribute& attribute : analysis.attributes) {
    if (sides.size() == kMostTried) break;
    if (std::optional<Side> side = SideOf(analysis, attribute)) sides.push_back(std::move(*side));
  }
  std::ranges::stable_partition(sides, [](const Side& side) { return side.distinct > 10; });
  sides.resize(std::min<std::size_t>(sides.size(), 2));
  return sides;
}

// Predicts at points of the plane, whose coordinates run from 0 to 1 along each side. A column with
// no typical value, such as text, keeps its value from one row of the sample.
class Plane {
 public:
  Plane(const Analysis& analysis, std::span<const Side> sides)
      : sides_(sides),
        target_(analysis.target),
        probe_(analysis.model, analysis.sample,
               std::vector<std::uint32_t>(kBatch, analysis.rows.indices[analysis.rows.size() / 2]),
               analysis.pool) {
    for (const FeatureColumn* input : analysis.model.FeatureColumns()) {
      if (!input->distribution) continue;
      const auto categories = input->encoder->categories();
      const Probe::Value typical =
          !categories.empty()
              ? categories[0]
              : Probe::ValueOf(*input,
                               input->distribution->deciles[ColumnDistribution::kParts / 2]);
      probe_.Apply(probe_.Set({input->column}, {&typical, 1}));
    }
  }

  // Returns the predicted value, or the index of the predicted class, at each point.
  std::vector<double> At(std::span<const Point> points) {
    std::vector<double> predictions;
    for (std::size_t first = 0; first < points.size(); first += kBatch) {
      const auto batch = points.subspan(first, std::min(kBatch, points.size() - first));
      for (const std::size_t axis : {0, 1}) {
        const auto value_at = [&](const Point& point) -> Probe::Value {
          return sides_[axis].At(point.at(axis));
        };
        probe_.Apply(probe_.Set(sides_[axis].attribute, Mapped(batch, value_at)));
      }
      const TargetPredictions predicted = probe_.Predict()[target_];
      for (std::size_t i = 0; i < batch.size(); ++i) {
        predictions.push_back(predicted.labels.empty() ? predicted.values[i] : predicted.labels[i]);
      }
    }
    return predictions;
  }

 private:
  static constexpr std::size_t kBatch = 256;

  std::span<const Side> sides_;
  std::size_t target_;
  Probe probe_;
};

Point PlaceOf(std::size_t cell) {
  return {static_cast<double>(cell % kSide) / (kSide - 1),
          std::floor(static_cast<double>(cell) / kSide) / (kSide - 1)};
}

Point Between(const Point& a, const Point& b) { return {(a[0] + b[0]) / 2, (a[1] + b[1]) / 2}; }

using RegionOf = std::function<std::uint32_t(double prediction)>;
using Edge = std::pair<std::size_t, std::size_t>;  // neighbouring cells, the lower first

// Finds where a border crosses each edge between two regions. It uses bisection, since a predicted
// class cannot be interpolated.
std::map<Edge, Point> Crossings(std::span<const std::uint32_t> cells, const RegionOf& region_of,
                                Plane& plane) {
  constexpr int kHalvings = 4;
  std::vector<Edge> edges;
  std::vector<std::array<Point, 2>> ends;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    for (const std::size_t next : {cell % kSide + 1 < kSide ? cell + 1 : cell, cell + kSide}) {
      if (next >= cells.size() || cells[next] == cells[cell]) continue;
      edges.emplace_back(cell, next);
      ends.push_back({PlaceOf(cell), PlaceOf(next)});
    }
  }
  const auto middle = [](const std::array<Point, 2>& own) { return Between(own[0], own[1]); };
  std::vector<Point> middles = Mapped(ends, middle);
  for (int halving = 0; halving < kHalvings; ++halving) {
    const std::vector<double> predictions = plane.At(middles);
    for (std::size_t i = 0; i < ends.size(); ++i) {
      ends[i].at(region_of(predictions[i]) == cells[edges[i].first] ? 0 : 1) = middles[i];
    }
    middles = Mapped(ends, middle);
  }
  std::map<Edge, Point> crossings;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    crossings[edges[i]] = {std::round(1e4 * middles[i][0]) / 1e4,
                           std::round(1e4 * middles[i][1]) / 1e4};
  }
  return crossings;
}

// Fills in the cells, and their borders by marching squares.
void FillRegions(std::span<const double> predictions, const RegionOf& region_of, Plane& plane,
                 Regions& regions) {
  regions.cells = Mapped(predictions, region_of);
  const std::map<Edge, Point> crossings = Crossings(regions.cells, region_of, plane);
  for (std::size_t cell = 0; cell + kSide < predictions.size(); ++cell) {
    if (cell % kSide == kSide - 1) continue;
    const std::size_t above = cell + kSide;
    std::vector<Point> ends;
    for (const Edge& edge :
         {Edge{cell, cell + 1}, {cell, above}, {cell + 1, above + 1}, {above, above + 1}}) {
      if (const auto found = crossings.find(edge); found != crossings.end()) {
        ends.push_back(found->second);
      }
    }
    if (ends.size() == 2) regions.borders.push_back({ends[0], ends[1]});
    for (std::size_t i = 0; ends.size() > 2 && i < ends.size(); ++i) {
      regions.borders.push_back({ends[i], Between(Between(ends[0], ends[1]), ends[2])});
    }
  }
}

// Makes a region for each class. `order` lists the classes that have dots; any others follow them.
Regions OfClasses(std::span<const double> labels, const TargetInfo& target,
                  std::vector<std::size_t> order, Plane& plane) {
  Regions regions;
  const auto region_of = [&](double label) {
    const std::size_t region =
        std::ranges::find(order, static_cast<std::size_t>(label)) - order.begin();
    if (region == order.size()) order.push_back(static_cast<std::size_t>(label));
    return static_cast<std::uint32_t>(region);
  };
  FillRegions(labels, region_of, plane, regions);
  for (const std::size_t k : order) regions.names.push_back(Brief(target.classes[k], 24));
  return regions;
}

// Makes a region for each band of predictions between two round numbers.
Regions OfRegression(std::span<const double> values, Plane& plane) {
  const std::ranges::minmax_result<double> range = std::ranges::minmax(values);
  const double rough = (range.max - range.min) / 10;
  if (!(rough > 1e-9 * std::max(std::abs(range.max), 1e-290))) {
    return {{Number(range.min)}, true, std::vector<std::uint32_t>(values.size())};
  }
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
  const double first = std::floor(range.min / step);
  const auto region_of = [&](double value) {
    return static_cast<std::uint32_t>(std::floor(std::clamp(value, range.min, range.max) / step) -
                                      first);
  };
  const auto edge = [&](std::size_t band) {
    return NumberTo((first + static_cast<double>(band)) * step, step);
  };
  Regions regions{.ordered = true};
  for (std::size_t band = 0; band <= region_of(range.max); ++band) {
    regions.names.push_back(edge(band) + " to " + edge(band + 1));
  }
  FillRegions(values, region_of, plane, regions);
  return regions;
}

std::vector<Series> Dots(const Analysis& analysis, std::span<const Side> sides,
                         std::span<const std::size_t> classes) {
  const TargetValues actual = analysis.encoder().Read(analysis.sample, analysis.missing());
  std::vector<Series> all(std::max<std::size_t>(classes.size(), 1), {"", Series::Mark::kDots});
  for (std::size_t i = 0; i < classes.size() && !analysis.info().one_class; ++i) {
    all[i].name = Brief(analysis.info().classes[classes[i]], 24);
  }

  for (const std::size_t row :
       analysis.rows.Sample(classes.empty() ? kMostMarks / 2 : kMostMarks)) {
    const std::size_t series =
        classes.empty() ? 0 : std::ranges::find(classes, actual[row], [](std::size_t k) {
                                return static_cast<double>(k);
                              }) - classes.begin();
    const Point point = {sides[0].values[row], sides[1].values[row]};
    if (series < all.size() && sides[0].Holds(point[0]) && sides[1].Holds(point[1])) {
      all[series].points.push_back(point);
    }
  }
  return all;
}

// Returns an attribute of one support vector, in the column's own units.
double ValueIn(const SingleModel& model, const Inputs& vectors, std::size_t row,
               const Attribute& attribute) {
  const FeatureColumn& feature = FeatureFor(model, attribute.column);
  if (const auto* sparse = feature.encoder->sparse()) {
    const std::size_t input = model.preprocessor.inputs.Shape().Width() -
                              model.preprocessor.inputs.Shape().sparse + attribute.sparse.begin;
    double value = 0;
    vectors.ForEachSparse(row,
                          [&](std::size_t own, float entry) { value += own == input ? entry : 0; });
    return value / sparse->factors[attribute.sparse.begin];
  }
  return feature.encoder->scaler()->Inverse(
      vectors.numbers[row * vectors.shape.numbers + attribute.numbers.begin]);
}

std::optional<Series> SupportVectors(const ModelImpl& model, std::span<const Side> sides) {
  const auto* single = model.As<SingleModel>();
  const auto* svm = single != nullptr ? single->predictor->As<HasSupportVectors>() : nullptr;
  if (svm == nullptr) return std::nullopt;
  const Inputs* vectors = &svm->SupportVectors();
  Series rings{vectors->rows > kMostRings ? fmt::format("{} of {} support vectors", kMostRings,
                                                        Number(static_cast<double>(vectors->rows)))
                                          : "support vectors",
               Series::Mark::kRings};
  for (const std::size_t row : Rows::First(vectors->rows).Sample(kMostRings)) {
    const Point point = {ValueIn(*single, *vectors, row, sides[0].attribute),
                         ValueIn(*single, *vectors, row, sides[1].attribute)};
    if (sides[0].Holds(point[0]) && sides[1].Holds(point[1])) rings.points.push_back(point);
  }
  return rings;
}

}  // namespace

void AddSurface(const Analysis& analysis, Page& page) {
  RefuseIf(analysis.model.IsStateful() && !analysis.options.surface.empty(),
           "--surface is for a model that takes each row by itself");
  if (analysis.kernel_matrix || analysis.model.IsStateful()) return;
  const std::vector<Side> sides =
      analysis.options.surface.empty() ? DefaultSides(analysis) : NamedSides(analysis);
  if (sides.size() < 2) return;
  const std::size_t count = analysis.info().classes.size();
  const std::vector<std::size_t> classes =
      count == 2 ? std::vector<std::size_t>{0, 1} : analysis.ClassesToShow(Analysis::kMostStyles);
  Plane plane(analysis, sides);
  std::vector<Point> grid(kSide * kSide);
  for (std::size_t cell = 0; cell < grid.size(); ++cell) grid[cell] = PlaceOf(cell);
  const std::vector<double> predictions = plane.At(grid);
  const auto axis = [&](std::size_t i) {
    return Axis{.label = Brief(sides[i].attribute.Name(), 40), .range = sides[i].range};
  };
  Chart chart{fmt::format("Over {} and {}", axis(0).label, axis(1).label),
              count == 0 ? "The darker, the higher the prediction. The dots are some of the rows."
                         : "Each region is labelled with the class that it predicts. The marks are "
                           "some of the rows, by their actual class.",
              axis(0),
              axis(1),
              Dots(analysis, sides, classes),
              count == 0 ? OfRegression(predictions, plane)
                         : OfClasses(predictions, analysis.info(), classes, plane)};
  if (std::optional<Series> rings = SupportVectors(analysis.model, sides)) {
    chart.series.push_back(std::move(*rings));
  }
  if (analysis.attributes.size() > 2) {
    chart.caption +=
        " All other columns are held at a typical value, so a row's own prediction may differ "
        "from that of its region.";
  }
  page.Section("Decision surface");
  page.Charts({std::move(chart)});
}

}  // namespace lamella::report
