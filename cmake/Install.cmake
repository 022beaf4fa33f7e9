# What `cmake --install` gives. The installed folder may be moved.

# Not lib64, so that one layout serves every system and the wheel.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed")
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/arrjit)

install(FILES include/arrjit/arrjit.h include/arrjit/arrjit.hpp
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/arrjit)
install(FILES docs/third-party-notices.txt DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(EXPORT arrjit NAMESPACE arrjit:: FILE arrjitTargets.cmake
  DESTINATION ${package_folder})
file(CONFIGURE OUTPUT arrjitConfig.cmake @ONLY CONTENT [[
include(${CMAKE_CURRENT_LIST_DIR}/arrjitTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Compile.cmake)
]])
write_basic_package_version_file(arrjitConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES cmake/Compile.cmake ${PROJECT_BINARY_DIR}/arrjitConfig.cmake
  ${PROJECT_BINARY_DIR}/arrjitConfigVersion.cmake DESTINATION ${package_folder})

# Installs a library with its pkg-config file.
function(arrjit_install_library name description)
  install(TARGETS ${name} EXPORT arrjit
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  file(RELATIVE_PATH headers_from_library
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  get_target_property(type ${name} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    get_property(libraries TARGET ${name} PROPERTY INTERFACE_LINK_LIBRARIES)
    get_property(macros TARGET ${name} PROPERTY INTERFACE_COMPILE_DEFINITIONS)
    list(TRANSFORM libraries PREPEND " -l")
    get_property(options TARGET ${name} PROPERTY INTERFACE_LINK_OPTIONS)
    list(TRANSFORM options PREPEND " ")
    list(TRANSFORM macros PREPEND " -D")
    list(JOIN libraries "" libraries)
  endif()
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@headers_from_library@

Name: @name@
Description: @description@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}@macros@
Libs: -L${libdir} -l@name@@libraries@@options@
]])
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

arrjit_install_library(arrjit-runtime "Runs the objects that arrjit emits")
if(ARRJIT_RUNTIME_ONLY)
  return()
endif()
arrjit_install_library(arrjit
  "Compiles array programs for the CPU, CUDA and OpenCL")

file(RELATIVE_PATH library_from_command
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET arrjit-cli APPEND PROPERTY
  INSTALL_RPATH "$ORIGIN/${library_from_command}" "$ORIGIN/../lib")
# One search path serves the build folder and the installed one. To leave room
# for changing it, CMake would add empty entries, which mean the working folder.
set_target_properties(arrjit arrjit-cli PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS arrjit-cli EXPORT arrjit)
