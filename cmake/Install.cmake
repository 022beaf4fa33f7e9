# What `cmake --install` gives. The installed folder may be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/arrjit)

install(TARGETS arrjit EXPORT arrjit
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/arrjit/arrjit.h include/arrjit/arrjit.hpp
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/arrjit)
install(EXPORT arrjit NAMESPACE arrjit:: FILE arrjitConfig.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(arrjitConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/arrjitConfigVersion.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_library
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT arrjit.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@headers_from_library@

Name: arrjit
Description: Compiles array programs for the CPU, CUDA and OpenCL
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -larrjit
]])
install(FILES ${PROJECT_BINARY_DIR}/arrjit.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH library_from_command
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET arrjit-cli APPEND PROPERTY
  INSTALL_RPATH "$ORIGIN/${library_from_command}")
install(TARGETS arrjit-cli)
