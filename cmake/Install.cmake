include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Lamella)
install(TARGETS lamella EXPORT LamellaTargets)
install(TARGETS lamella_program)
install(DIRECTORY include/lamella TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lamella)
install(EXPORT LamellaTargets NAMESPACE Lamella:: DESTINATION ${package_dir})
write_basic_package_version_file(LamellaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/LamellaConfig.cmake ${PROJECT_BINARY_DIR}/LamellaConfigVersion.cmake
        DESTINATION ${package_dir})

# Off by default, so that an install never hides LIBSVM's own programs.
option(LAMELLA_LIBSVM_NAMES "Also install links named svm-train, svm-predict and svm-scale" OFF)
if(LAMELLA_LIBSVM_NAMES)
  foreach(name svm-train svm-predict svm-scale)
    file(CREATE_LINK lamella ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN)
  endforeach()
endif()
