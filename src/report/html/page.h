#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/base/map_shape.h"
#include "report/html/diagram.h"

namespace lamella::report {

using Point = std::array<double, 2>;

struct Series {
  enum class Mark { kLine, kDots, kLineAndDots, kBars, kGuide, kRings, kBand };

  std::string name;  // for the legend, if it is to be there
  Mark mark = Mark::kLine;
  std::vector<Point> points;
  std::optional<std::size_t> style;  // its colour, dashes and shape, if not by its place
};

// A square grid that fills a chart, row by row from its lower left corner.
struct Regions {
  std::vector<std::string> names;  // the first are those of the chart's series
  bool ordered = false;            // then they get ever darker, in place of a hue each
  std::vector<std::uint32_t> cells;
  std::vector<std::array<Point, 2>> borders;  // from 0 to 1 along each axis
};

struct Axis {
  enum class Kind { kNumber, kShare, kDate, kTime };

  std::string label;
  Kind kind = Kind::kNumber;
  std::optional<Point> range;
  std::vector<std::string> names;  // of 0, 1 and so on
};

struct Chart {
  std::string title;
  std::string caption;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::optional<Regions> regions;
};

struct Cell {
  enum class Look { kText, kNumber, kHeading, kShaded, kBar, kWarning };

  std::string text;
  Look look = Look::kText;
  double share = 0;  // how dark its shade is, or how long its bar, from 0 to 1
};

using Cells = std::vector<Cell>;

struct Card {
  std::string label;
  std::string figure;
  std::string detail;
  bool warns = false;
};

struct Picture {
  std::string label;
  MapShape shape;  // grey or in colour
  std::vector<std::uint8_t> values;
};

// An HTML page, from top to bottom. All that it is given is plain text.
class Page {
 public:
  Page(std::string_view title, std::string_view subtitle);

  void Section(std::string_view heading);
  void Paragraph(std::string_view text, bool lead = false);
  void Cards(const std::vector<Card>& cards);
  void Table(std::string_view caption, const Cells& header, const std::vector<Cells>& rows);
  void Charts(std::vector<Chart> charts);
  void Draw(const Diagram& diagram);
  void Pictures(std::string_view title, std::string_view caption,
                const std::vector<Picture>& pictures);

  [[nodiscard]] std::string Finish() const;

 private:
  std::string title_;
  std::string body_;
  bool in_section_ = false;
  std::vector<Chart> charts_;
};

// For people: 12,345 and 0.0123, with so many digits or more, or with enough to show a step.
std::string Number(double value, int digits = 4);
std::string NumberTo(double value, double step);
std::string Percent(double share);

// With at most so many characters. It loses the middle, since like names often differ at one end.
std::string Brief(std::string_view text, std::size_t most = 60);

}  // namespace lamella::report
