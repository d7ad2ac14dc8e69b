# The targets of Dependencies.cmake, for a wheel. Each library is compiled in, so that the wheel
# needs only the system's C and C++ libraries and zlib. One that is not installed is downloaded.

option(LAMELLA_USE_INSTALLED "Look for installed libraries before downloading them" ON)
set(LAMELLA_SOURCE_POOLS https://deb.debian.org/debian/pool/main https://archive.debian.org/debian/pool/main
    CACHE STRING "Where to download Debian's archives of the libraries' sources")

enable_language(C)
find_package(Threads REQUIRED)
set(missing)

# The program and the module each hold the library, so each drops the functions that it never calls.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)

# Unpacks an archive into `folder`, or adds the library's Debian package to `missing` and returns.
# Further arguments are other addresses to try.
macro(fetch package archive sha256)
  set(folder ${PROJECT_BINARY_DIR}/brought/${package})
  list(TRANSFORM LAMELLA_SOURCE_POOLS APPEND /${archive} OUTPUT_VARIABLE addresses)
  foreach(address ${addresses} ${ARGN})
    message(STATUS "Downloading ${address}")
    file(DOWNLOAD ${address} ${folder}.archive INACTIVITY_TIMEOUT 30 TLS_VERIFY ON)
    file(SHA256 ${folder}.archive received)
    if(received STREQUAL ${sha256})
      break()
    endif()
  endforeach()
  if(NOT received STREQUAL ${sha256})
    set(missing ${missing} ${package} PARENT_SCOPE)
    return()
  endif()
  file(ARCHIVE_EXTRACT INPUT ${folder}.archive DESTINATION ${folder})
endmacro()

# Its source would need Node.js to build, so this takes Debian's package.
function(bring_chart_js)
  fetch(libjs-chart.js n/node-chart.js/libjs-chart.js_3.9.1+~0.2.1-2_all.deb
        16456ab02ad662f480ae3f4d0769a069f69133d0a957821925bbdd648ae5390a)
  file(ARCHIVE_EXTRACT INPUT ${folder}/data.tar.xz DESTINATION ${folder})
  set(LAMELLA_CHART_JS ${folder}/usr/share/javascript/chart.js/chart.min.js PARENT_SCOPE)
endfunction()

function(bring_protozero)
  fetch(libprotozero-dev p/protozero/libprotozero-dev_1.7.1-1_amd64.deb
        a7091f91d6c35608ee3ce6b36f4656cd7d1266539cf02c253927bd1a978647ac)
  file(ARCHIVE_EXTRACT INPUT ${folder}/data.tar.xz DESTINATION ${folder})
  set(LAMELLA_PROTOZERO ${folder}/usr/include PARENT_SCOPE)  # headers, for any machine
endfunction()

# Defines a target from an archive.
function(bring target package archive sha256)
  cmake_parse_arguments(PARSE_ARGV 4 arg "" "INCLUDE" "SOURCES;DEFINE")
  if(TARGET ${target})
    return()
  endif()
  fetch(${package} ${archive} ${sha256})
  file(GLOB root ${folder}/*)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${root}/${arg_INCLUDE})
  if(arg_SOURCES)
    list(TRANSFORM arg_SOURCES PREPEND ${root}/)
    add_library(${package} STATIC ${arg_SOURCES})
    target_include_directories(${package} PRIVATE ${root}/${arg_INCLUDE})
    target_compile_definitions(${package} PRIVATE ${arg_DEFINE})
    target_link_libraries(${target} INTERFACE ${package})
  endif()
endfunction()

# These two are always built, since Debian's archives of them cannot go into a Python module. They
# read strangers' files, so keep them recent.
function(bring_png)
  fetch(libpng libp/libpng1.6/libpng1.6_1.6.58.orig.tar.gz
        a9d4df463d36a6e5f9c29bd6f4967312d17e996c1854f3511f833924eb1993cf
        https://github.com/pnggroup/libpng/archive/refs/tags/v1.6.58.tar.gz)
  file(GLOB root ${folder}/*)
  configure_file(${root}/scripts/pnglibconf.h.prebuilt ${root}/pnglibconf.h COPYONLY)
  file(GLOB sources ${root}/png*.c)
  list(FILTER sources EXCLUDE REGEX pngtest)
  add_library(png STATIC ${sources})
  target_compile_definitions(png PRIVATE PNG_ARM_NEON_OPT=0)
  target_include_directories(png SYSTEM PUBLIC ${root})
  target_link_libraries(png PUBLIC ZLIB::ZLIB)
  add_library(PNG::PNG ALIAS png)
endfunction()

function(bring_jpeg)
  fetch(libjpeg-turbo libj/libjpeg-turbo/libjpeg-turbo_2.1.5.orig.tar.gz
        254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c)
  file(GLOB root ${folder}/*)
  include(ExternalProject)
  ExternalProject_Add(jpeg SOURCE_DIR ${root} BINARY_DIR ${folder}.build
      CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DENABLE_SHARED=OFF
                 -DWITH_TURBOJPEG=OFF
                 -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
      BUILD_COMMAND ${CMAKE_COMMAND} --build . --target jpeg-static
      BUILD_BYPRODUCTS ${folder}.build/libjpeg.a INSTALL_COMMAND "")
  add_library(JPEG::JPEG STATIC IMPORTED)
  file(MAKE_DIRECTORY ${folder}.build)  # where jconfig.h will be
  set_target_properties(JPEG::JPEG PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${root};${folder}.build"
                        IMPORTED_LOCATION ${folder}.build/libjpeg.a)
  add_dependencies(JPEG::JPEG jpeg)
endfunction()

if(LAMELLA_USE_INSTALLED)
  find_package(ZLIB QUIET)
  find_package(CLI11 2.1 QUIET)
  find_package(Eigen3 3.4 QUIET)
  find_package(FastFloat QUIET)
  find_package(nlohmann_json 3.11 QUIET)
  find_file(LAMELLA_CHART_JS share/javascript/chart.js/chart.min.js PATHS ${CMAKE_SYSTEM_PREFIX_PATH})

  find_path(LAMELLA_PROTOZERO protozero/pbf_writer.hpp)

  # Of Highway the headers will do. fmt is always built: its header-only mode repeats code in every
  # object file, which adds 2 MB to the wheel.
  find_path(hwy_headers hwy/highway.h)
  if(hwy_headers)
    add_library(hwy::hwy INTERFACE IMPORTED)
    target_include_directories(hwy::hwy INTERFACE ${hwy_headers})
  endif()

  find_path(utf8proc_headers utf8proc.h)
  find_library(utf8proc_archive libutf8proc.a)
  if(utf8proc_headers AND utf8proc_archive)
    add_library(PkgConfig::utf8proc INTERFACE IMPORTED)
    target_include_directories(PkgConfig::utf8proc INTERFACE ${utf8proc_headers})
    target_link_libraries(PkgConfig::utf8proc INTERFACE ${utf8proc_archive})
  endif()
endif()

bring(CLI11::CLI11 libcli11-dev c/cli11/cli11_2.1.2+ds.orig.tar.xz
      8143d20b688e98ccce8e24562d3b68e5f47c12e896c42c7ca8553dbde5bed55d INCLUDE include)
bring(Eigen3::Eigen libeigen3-dev e/eigen3/eigen3_3.4.0.orig.tar.bz2
      b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626 INCLUDE .)
bring(FastFloat::fast_float libfast-float-dev f/fast-float/fast-float_3.9.0.orig.tar.gz
      a10443e13748291709b422b2da49fc6753a1a43bf24205d4600595dfe3d811bb INCLUDE include)
bring(fmt::fmt libfmt-dev f/fmtlib/fmtlib_9.1.0+ds1.orig.tar.gz
      84ce1c2d0be3a9863935137969dcec6970125caac032f82474640bfc81463583 INCLUDE include
      SOURCES src/format.cc)
bring(hwy::hwy libhwy-dev h/highway/highway_1.0.3.orig.tar.gz
      566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e INCLUDE .)
bring(nlohmann_json::nlohmann_json nlohmann-json3-dev n/nlohmann-json3/nlohmann-json3_3.11.2.orig.tar.gz
      d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273 INCLUDE include)
bring(PkgConfig::utf8proc libutf8proc-dev u/utf8proc/utf8proc_2.8.0.orig.tar.gz
      a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc INCLUDE .
      SOURCES utf8proc.c)
bring(ZLIB::ZLIB zlib1g-dev z/zlib/zlib_1.2.13.dfsg.orig.tar.bz2
      71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1 INCLUDE .
      SOURCES adler32.c crc32.c deflate.c gzclose.c gzlib.c gzread.c gzwrite.c inffast.c inflate.c
              inftrees.c trees.c zutil.c DEFINE HAVE_UNISTD_H)

bring_png()
bring_jpeg()

if(NOT LAMELLA_CHART_JS)
  bring_chart_js()
endif()

if(NOT LAMELLA_PROTOZERO)
  bring_protozero()
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Lamella needs libraries that are not installed and could not be "
                      "downloaded: ${missing}. Install those that are named as Debian's packages "
                      "with apt-get, or set LAMELLA_SOURCE_POOLS to a mirror.")
endif()
