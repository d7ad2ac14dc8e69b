# The module lamella._core.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_precompile_headers(_core PRIVATE ${LAMELLA_COMMON_HEADERS})
target_compile_options(nanobind-static PRIVATE -Wno-shadow)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE lamella fmt::fmt)
# No symbol of ours, or of our libraries, can meet its twin in another module.
target_link_options(_core PRIVATE LINKER:--as-needed,--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION lamella)
  install(TARGETS lamella_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

# For the tests: with python/ of the build folder on its path, Python has the package.
set(package ${PROJECT_BINARY_DIR}/python/lamella)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
set(source ${PROJECT_SOURCE_DIR}/python/lamella)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${source} ${source}/*.py)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${source}/${module} ${package}/${module} SYMBOLIC)
endforeach()
