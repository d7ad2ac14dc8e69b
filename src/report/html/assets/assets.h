#pragma once

// Files that every page embeds. The build defines these.

namespace lamella::report {

extern const char* const kStyle;
extern const char* const kChartLibrary;
extern const char* const kChartLicence;
extern const char* const kChartScript;

}  // namespace lamella::report
