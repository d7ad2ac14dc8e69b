#pragma once

// Page builds a self-contained HTML page from headings, paragraphs, tables, charts and pictures.
// The structs describe those elements as plain data. Charts are embedded as JSON, which
// assets/charts.js draws in the browser.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lamella/base/map_shape.h"

namespace lamella::report {

using Point = std::array<double, 2>;

// One line, set of dots or set of bars in a chart.
struct Series {
  // kGuide is a faint reference line, kRings are hollow dots, and kBand is a filled polygon.
  enum class Mark { kLine, kDots, kLineAndDots, kBars, kGuide, kRings, kBand };

  std::string name;  // the entry in the legend, or empty for none
  Mark mark = Mark::kLine;
  std::vector<Point> points;
  std::optional<std::size_t> style;  // picks the colour, dashes and shape; by default its index
};

// The coloured background of a decision surface: a square grid of cells that fills the chart.
struct Regions {
  std::vector<std::string> names;    // of the regions, starting with those of the chart's series
  bool ordered = false;              // if so, regions get darker in turn instead of a hue each
  std::vector<std::uint32_t> cells;  // the region of each cell, row by row from the lower left
  std::vector<std::array<Point, 2>> borders;  // line segments, from 0 to 1 along each axis
};

struct Axis {
  enum class Kind { kNumber, kShare, kDate, kTime };  // kShare shows fractions as percentages

  std::string label;
  Kind kind = Kind::kNumber;
  std::optional<Point> range;
  std::vector<std::string> names;  // if not empty, the labels of the ticks at 0, 1, 2 and so on
};

inline Axis ShareAxis(std::string label) {
  return {std::move(label), Axis::Kind::kShare, Point{0, 1}};
}
inline Series Diagonal(double low = 0, double high = 1) {
  return {"", Series::Mark::kGuide, {{low, low}, {high, high}}};
}

struct Chart {
  std::string title;
  std::string caption;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::optional<Regions> regions;
};

// One cell of a table.
struct Cell {
  enum class Look { kText, kNumber, kHeading, kShaded, kBar, kWarning };

  std::string text;
  Look look = Look::kText;
  double share = 0;  // the darkness of kShaded, or the length of kBar, from 0 to 1
};

using Cells = std::vector<Cell>;  // one row of a table

// A box that highlights one number, such as the accuracy.
struct Card {
  std::string label;
  std::string figure;
  std::string detail;
  bool warns = false;
};

// A small image, with one byte for each channel of each pixel.
struct Picture {
  std::string label;
  MapShape shape;  // has one channel or three
  std::vector<std::uint8_t> values;
};

// One node in a diagram of a directed acyclic graph, such as a layer of a net.
struct Box {
  std::string name;
  std::string detail;
  std::vector<std::size_t> from;  // the indices of the earlier boxes with an arrow into this one
};

// Returns plain text as HTML. All text on a page passes through this function.
std::string Escaped(std::string_view text);

// Elements are appended from top to bottom. Every string is plain text, which the page escapes.
class Page {
 public:
  Page(std::string_view title, std::string_view subtitle);

  void Section(std::string_view heading);
  void Paragraph(std::string_view text, bool lead = false);  // a lead paragraph is larger
  void Cards(const std::vector<Card>& cards);
  void Table(std::string_view caption, const Cells& header, const std::vector<Cells>& rows);
  void Charts(std::vector<Chart> charts);
  void Diagram(const std::vector<Box>& boxes);  // an inline SVG, laid out from top to bottom
  void Pictures(std::string_view title, std::string_view caption,
                const std::vector<Picture>& pictures);

  // Returns the whole HTML document.
  [[nodiscard]] std::string Finish() const;

 private:
  std::string title_;
  std::string body_;
  bool in_section_ = false;
  std::vector<Chart> charts_;
};

}  // namespace lamella::report
