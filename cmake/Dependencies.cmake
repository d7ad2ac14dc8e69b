# scripts/install-packages names the Debian package of each.
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(JPEG REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy 1.0.3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# These are headers only, so a user of the installed library does not need them.
find_package(CLI11 2.1 REQUIRED)
find_package(Eigen3 3.4 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(LAMELLA_PROTOZERO protozero/pbf_writer.hpp REQUIRED)

# The report embeds Chart.js 3.
find_file(LAMELLA_CHART_JS share/javascript/chart.js/chart.min.js PATHS ${CMAKE_SYSTEM_PREFIX_PATH} REQUIRED)
