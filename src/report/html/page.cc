#include "report/html/page.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "data/readers/image/images.h"
#include "lamella/base/text.h"
#include "lamella/base/version.h"
#include "report/html/assets/assets.h"

namespace lamella::report {
namespace {

using Json = nlohmann::json;

std::string Element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, Escaped(text));
}

std::string HtmlOf(const Cell& cell, bool in_header) {
  using enum Cell::Look;
  constexpr std::array kClasses = {"text", "number", "text", "shaded", "bar", "warning"};
  const std::string_view tag = in_header || cell.look == kHeading ? "th" : "td";
  const bool measures = !in_header && (cell.look == kShaded || cell.look == kBar);
  return fmt::format(
      R"(<{0} class="{1}{2}"{3}>{4}</{0}>)", tag, kClasses.at(static_cast<std::size_t>(cell.look)),
      cell.look == kShaded && cell.share > 0.6 ? " dark" : "",
      measures ? fmt::format(R"( style="--share:{:.3f}")", cell.share) : "", Escaped(cell.text));
}

Json JsonOf(const Axis& axis) {
  constexpr std::array kKinds = {"number", "share", "date", "time"};
  return {{"label", axis.label},
          {"kind", kKinds.at(static_cast<std::size_t>(axis.kind))},
          {"range", axis.range ? Json(*axis.range) : Json()},
          {"names", axis.names}};
}

Json JsonOf(const Chart& chart) {
  constexpr std::array kMarks = {"line", "dots", "lineAndDots", "bars", "guide", "rings", "band"};
  Json json = {{"x", JsonOf(chart.x)}, {"y", JsonOf(chart.y)}, {"series", Json::array()}};
  for (const auto& [name, mark, points, style] : chart.series) {
    json["series"].push_back({{"name", name},
                              {"mark", kMarks.at(static_cast<std::size_t>(mark))},
                              {"points", points},
                              {"style", style.value_or(json["series"].size())}});
  }
  if (const auto& regions = chart.regions) {
    json["regions"] = {{"names", regions->names},
                       {"ordered", regions->ordered},
                       {"cells", regions->cells},
                       {"borders", regions->borders}};
  }
  return json;
}

// Serialises JSON for a script element. Only a "<" could end that element, so it is escaped.
std::string ForScript(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text += c == '<' ? std::string("\\u003c") : std::string{c};
  }
  return text;
}

// Returns a data URL with the picture as a percent-encoded PNG.
std::string UrlOf(const Picture& picture) {
  std::string url = "data:image/png,";
  for (const char byte : EncodePng(picture.shape, picture.values)) {
    url += fmt::format("%{:02X}", static_cast<std::uint8_t>(byte));
  }
  return url;
}

}  // namespace

std::string Escaped(std::string_view text) {
  std::string html;
  for (const char c : Printable(text)) {
    const bool plain = std::string_view("<>&\"").find(c) == std::string_view::npos;
    html += plain ? std::string{c} : fmt::format("&#{};", int{c});
  }
  return html;
}

Page::Page(std::string_view title, std::string_view subtitle)
    : title_(Element("title", title)),
      body_("<header>" + Element("h1", title) + Element("p", subtitle) + "</header>\n") {}

void Page::Section(std::string_view heading) {
  body_ += (std::exchange(in_section_, true) ? "</section>\n<section>" : "<section>") +
           Element("h2", heading) + "\n";
}

void Page::Paragraph(std::string_view text, bool lead) {
  body_ += fmt::format("<p{}>{}</p>\n", lead ? R"( class="lead")" : "", Escaped(text));
}

void Page::Cards(const std::vector<Card>& cards) {
  body_ += R"(<div class="cards">)";
  for (const auto& [label, figure, detail, warns] : cards) {
    body_ +=
        fmt::format(R"(<div class="card{}">{}{}{}</div>)", warns ? " warns" : "",
                    Element("span", label), Element("strong", figure), Element("small", detail));
  }
  body_ += "</div>\n";
}

void Page::Table(std::string_view caption, const Cells& header, const std::vector<Cells>& rows) {
  if (!caption.empty()) body_ += Element("h3", caption);
  body_ += R"(<div class="scroll" tabindex="0"><table><thead><tr>)";
  for (const Cell& cell : header) body_ += HtmlOf(cell, true);
  body_ += "</tr></thead><tbody>\n";
  for (const Cells& row : rows) {
    body_ += "<tr>";
    for (const Cell& cell : row) body_ += HtmlOf(cell, false);
    body_ += "</tr>\n";
  }
  body_ += "</tbody></table></div>\n";
}

void Page::Charts(std::vector<Chart> charts) {
  body_ += R"(<div class="charts">)";
  for (Chart& chart : charts) {
    body_ += fmt::format(
        R"(<figure{}>{}<div class="plot"><canvas role="img" aria-label="{}"></canvas></div>{}</figure>)",
        chart.regions        ? R"( class="wide tall")"
        : charts.size() == 1 ? R"( class="wide")"
                             : "",
        Element("h3", chart.title), Escaped(chart.title),
        chart.caption.empty() ? "" : Element("figcaption", chart.caption));
    charts_.push_back(std::move(chart));
  }
  body_ += "</div>\n";
}

void Page::Pictures(std::string_view title, std::string_view caption,
                    const std::vector<Picture>& pictures) {
  body_ += Element("h3", title) + Element("p", caption) +
           fmt::format(R"(<div class="pictures{}">)", pictures.size() == 1 ? " single" : "");
  for (const Picture& picture : pictures) {
    body_ += fmt::format(R"(<figure><img alt="{}" src="{}">{}</figure>)", Escaped(picture.label),
                         UrlOf(picture), Element("figcaption", picture.label));
  }
  body_ += "</div>\n";
}

std::string Page::Finish() const {
  Json charts = Json::array();
  for (const Chart& chart : charts_) charts.push_back(JsonOf(chart));
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
{}
<style>
{}</style>
</head>
<body>
<main>
{}{}<footer>Made by Lamella {}. The charts are drawn by Chart.js.<details><summary>Its licence</summary><pre>{}</pre></details></footer>
</main>
<script type="application/json" id="charts">{}</script>
<script>{}</script>
<script>
{}</script>
</body>
</html>
)",
                     title_, kStyle, body_, in_section_ ? "</section>\n" : "", Version(),
                     kChartLicence, ForScript(charts), kChartLibrary, kChartScript);
}

}  // namespace lamella::report
