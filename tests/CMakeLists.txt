find_package(GTest REQUIRED)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cc)
list(FILTER test_sources EXCLUDE REGEX "/fuzz/[^/]*$")
add_executable(unit_tests ${test_sources})
target_include_directories(unit_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(unit_tests PRIVATE ${LAMELLA_VECTOR_TARGETS})
# So that the tests build faster. The library is as it ships.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE ${LAMELLA_COMMON_HEADERS} <gmock/gmock.h>)
target_link_libraries(unit_tests PRIVATE Lamella::lamella GTest::gmock_main hwy::hwy fmt::fmt
                      ZLIB::ZLIB)
include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

add_subdirectory(fuzz)

# Each of these drives the built program, or looks at the source tree. Those that are left out need
# more than the build, and have their own targets in the Makefile.
file(GLOB program_tests CONFIGURE_DEPENDS test_*.py cli/test_*.py)
list(FILTER program_tests EXCLUDE REGEX "/test_(against_libsvm|browser|wheel)\\.py")
foreach(file ${program_tests})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${file})
  add_test(NAME ${name} COMMAND ${PYTEST} -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES
                       ENVIRONMENT "LAMELLA_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
set_tests_properties(real_data PROPERTIES SKIP_REGULAR_EXPRESSION "LAMELLA_DATA names no folder")

if(LAMELLA_PYTHON)
  set(plain PYTHONDONTWRITEBYTECODE=1 OMP_NUM_THREADS=1)  # since the tests run side by side
  file(GLOB package_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file ${package_tests})
    string(REGEX REPLACE ".*/test_(.*)\\.py" "python_\\1" name ${file})
    add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
        "LAMELLA_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python;${plain}")
  endforeach()
  # Each starts a Dask scheduler, which asks for the same port.
  set_tests_properties(python_dask python_docs PROPERTIES RESOURCE_LOCK dask)
endif()
