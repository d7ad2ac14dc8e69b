#pragma once

// These strings hold the files that every HTML report embeds. cmake/ReportAssets.cmake defines them
// from the files in this folder, and from Chart.js.

namespace lamella::report {

extern const char* const kStyle;         // page.css
extern const char* const kChartLibrary;  // Chart.js
extern const char* const kChartLicence;  // chart-licence.txt
extern const char* const kChartScript;   // charts.js

}  // namespace lamella::report
