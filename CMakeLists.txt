cmake_minimum_required(VERSION 3.25)
project(Lamella VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Neural nets and SVMs on a CPU, from the files that you already have")

option(LAMELLA_DEVELOP "Build the tests, tools and benchmarks" OFF)
option(LAMELLA_PYTHON "Build the Python module" OFF)
set(LAMELLA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(SKBUILD)
  include(cmake/WheelDependencies.cmake)
else()
  include(cmake/Dependencies.cmake)
endif()

# Without contraction, a * b + c rounds the same way wherever the compiler inlines it.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-semantic-interposition
                    -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# In "literal" + std::string, GCC 12 sees overlapping or huge copies that are not there (bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-stringop-overflow -Wno-array-bounds)
endif()
# Clang finds a deprecated call within libstdc++ 12's own stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(LAMELLA_SANITIZE)
  add_compile_options(-fsanitize=${LAMELLA_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${LAMELLA_SANITIZE})
endif()

# Tiles are arrays of vectors, which targets without a fixed vector size do not allow.
set(LAMELLA_VECTOR_TARGETS
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER library_sources EXCLUDE REGEX "/src/(c|cli|python)/[^/]*$")
include(cmake/ReportAssets.cmake)
add_library(lamella STATIC ${library_sources} ${report_assets})
add_library(Lamella::lamella ALIAS lamella)
target_compile_features(lamella PUBLIC cxx_std_20)
target_compile_definitions(lamella PRIVATE ${LAMELLA_VECTOR_TARGETS})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Prefetch for writing. The x86-64 cores that lack it pass over it.
  target_compile_options(lamella PRIVATE -mprfchw)
endif()
set_source_files_properties(src/base/version.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS LAMELLA_VERSION="${PROJECT_VERSION}")
target_include_directories(lamella PRIVATE src PUBLIC
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_include_directories(lamella SYSTEM PRIVATE ${LAMELLA_PROTOZERO})
target_link_libraries(lamella PRIVATE
                      hwy::hwy fmt::fmt ZLIB::ZLIB PNG::PNG JPEG::JPEG PkgConfig::utf8proc
                      Threads::Threads
                      $<BUILD_INTERFACE:Eigen3::Eigen> $<BUILD_INTERFACE:FastFloat::fast_float>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.cc)
add_executable(lamella_program ${program_sources})
set_target_properties(lamella_program PROPERTIES OUTPUT_NAME lamella)
target_include_directories(lamella_program PRIVATE src)
# A release build uses only Highway's headers, and its library is slow to load.
target_link_options(lamella_program PRIVATE LINKER:--as-needed)
target_link_libraries(lamella_program PRIVATE lamella CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

# Parsing these headers is most of the work of compiling a small file.
set(LAMELLA_COMMON_HEADERS <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory>
    <optional> <set> <span> <string> <variant> <vector> <fmt/format.h>)
target_precompile_headers(lamella PRIVATE ${LAMELLA_COMMON_HEADERS})
target_precompile_headers(lamella_program PRIVATE ${LAMELLA_COMMON_HEADERS})
if(LAMELLA_SANITIZE)
  # Its unrolled tiles would take minutes to optimise.
  set_source_files_properties(src/kernels/dense.cc PROPERTIES COMPILE_OPTIONS -Og
                              SKIP_PRECOMPILE_HEADERS ON)
endif()

if(LAMELLA_PYTHON)
  add_subdirectory(src/python)
endif()
if(NOT SKBUILD)
  # The C interface, which shows no other symbol.
  add_library(lamella_c SHARED src/c/interface.cc)
  set_target_properties(lamella_c PROPERTIES OUTPUT_NAME lamella-c SOVERSION 1 EXPORT_NAME c)
  target_include_directories(lamella_c PUBLIC $<INSTALL_INTERFACE:include>)
  target_link_libraries(lamella_c PRIVATE lamella fmt::fmt)
  target_link_options(lamella_c PRIVATE
                      LINKER:--as-needed,--version-script,${PROJECT_SOURCE_DIR}/src/c/exports.map)
  include(cmake/Install.cmake)
endif()

if(LAMELLA_DEVELOP)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools)
  add_subdirectory(bench)
  add_executable(classify examples/consumer/classify.cc)
  target_link_libraries(classify PRIVATE Lamella::lamella)
endif()
