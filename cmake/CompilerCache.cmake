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

# A precompiled header holds the paths of its build folder, so each folder makes
# its own. Clang lists the headers inside it as dependencies of each object,
# which lets a constant stand in for its checksum.
function(arrjit_write_precompiled_checksums folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(headers ${target} PRECOMPILE_HEADERS)
    get_target_property(binaries ${target} BINARY_DIR)
    if(headers)
      file(CONFIGURE CONTENT "constant\n"
        OUTPUT ${binaries}/CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    arrjit_write_precompiled_checksums(${child})
  endforeach()
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT ARRJIT_RUNTIME_ONLY)
  # CMake's own spelling adds a path that ccache leaves absolute.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -include-pch <PCH_FILE>)
  cmake_language(DEFER CALL
    arrjit_write_precompiled_checksums ${PROJECT_SOURCE_DIR})
  # This one would fill the cache and never be found there again.
  cmake_language(DEFER CALL
    set_target_properties ArrjitPrecompiled PROPERTIES CXX_COMPILER_LAUNCHER "")
endif()
