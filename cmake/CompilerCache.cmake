# Compiles through ccache where it is installed, so that checkouts in different
# folders share their objects.

find_program(ARRJIT_CCACHE ccache)
if(NOT ARRJIT_CCACHE OR CMAKE_CXX_COMPILER_LAUNCHER)
  return()
endif()

set(CMAKE_CXX_COMPILER_LAUNCHER /usr/bin/env
  CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
  CCACHE_DEPEND=1
  CCACHE_PCH_EXTSUM=1
  CCACHE_SLOPPINESS=pch_defines,time_macros
  ${ARRJIT_CCACHE})

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # CMake's own spelling adds a path that ccache leaves absolute.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -include-pch <PCH_FILE>)
  # A precompiled header holds the paths of its build folder, so each folder
  # makes its own. Clang lists the headers inside it as dependencies of each
  # object, which lets a constant stand in for its checksum.
  cmake_language(DEFER CALL
    set_target_properties ArrjitPrecompiled PROPERTIES CXX_COMPILER_LAUNCHER "")
  file(CONFIGURE CONTENT "constant\n" OUTPUT
    ${PROJECT_BINARY_DIR}/CMakeFiles/ArrjitPrecompiled.dir/cmake_pch.hxx.pch.sum)
endif()
