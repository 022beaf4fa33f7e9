# The build's part of the platform layer: all that it tells the linker.

include_guard()
include(CheckLinkerFlag)

check_linker_flag(CXX -static-libstdc++ ARRJIT_HAS_STATIC_LIBSTDCXX)

# For everything in the current folder and below.
function(arrjit_link_sparingly)
  if(LINUX)
    add_link_options(LINKER:--gc-sections LINKER:--as-needed)
  endif()
  check_linker_flag(CXX -fuse-ld=lld-22 ARRJIT_HAS_LLD)
  if(ARRJIT_HAS_LLD)
    add_link_options(-fuse-ld=lld-22)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    check_linker_flag(CXX -fuse-ld=lld ARRJIT_HAS_PLAIN_LLD)
    if(ARRJIT_HAS_PLAIN_LLD)
      add_link_options(-fuse-ld=lld)
    endif()
  endif()
endfunction()

# Gives what links archives that refer to one another in any order.
function(arrjit_link_group variable)
  set(group ${ARGN})
  if(LINUX)
    list(JOIN group "," group)
    set(group "$<LINK_GROUP:RESCAN,${group}>")
  endif()
  set(${variable} ${group} PARENT_SCOPE)
endfunction()

# A process loads one libstdc++, and the first to ask for it chooses which. That
# one may be too old for SciPy, an OpenCL driver or arrjit itself, so each of our
# binaries holds a hidden copy of what it uses. The unwinder stays shared, since
# there can be only one.
function(arrjit_link_as_guest target)
  if(LINUX AND ARRJIT_HAS_STATIC_LIBSTDCXX)
    target_link_options(${target} PRIVATE
      -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
  endif()
endfunction()

# For libarrjit, in its own folder. Worker threads run its code until the
# process ends, so it is never unloaded. The disk cache is keyed by the build ID.
function(arrjit_link_as_library target)
  arrjit_link_as_guest(${target})
  if(LINUX)
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
    target_sources(${target} PRIVATE Statics.cpp)
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--no-undefined
      LINKER:--build-id LINKER:--wrap=__cxa_atexit)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  endif()
endfunction()

# For the Python binding, in its own folder. With a RUNPATH, the loader would
# ignore the interpreter's own search path, and take the system's libraries in
# place of a conda environment's newer ones.
function(arrjit_link_as_extension target)
  arrjit_link_as_guest(${target})
  if(LINUX)
    target_sources(${target} PRIVATE Finalization.cpp)
    target_link_options(${target} PRIVATE
      LINKER:--wrap=__gxx_personality_v0 LINKER:--disable-new-dtags)
  endif()
endfunction()
