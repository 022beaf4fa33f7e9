# How the project's own static libraries are declared.

include(CheckLinkerFlag)
include(Guest)

add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections
  # Host expressions must round as Python's do.
  -ffp-contract=off)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
check_linker_flag(CXX -fuse-ld=lld-22 ARRJIT_HAS_LLD)
if(ARRJIT_HAS_LLD)
  add_link_options(-fuse-ld=lld-22)
endif()

# arrjit_component(<name> [MLIR] SOURCES <file>... [LINKS <target>...])
#
# MLIR marks a component that includes the dialects, and so shares their
# precompiled header.
function(arrjit_component name)
  cmake_parse_arguments(ARG "MLIR" "" "SOURCES;LINKS" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC ${ARG_LINKS})
  if(ARG_MLIR)
    arrjit_use_mlir(${name})
  endif()
endfunction()

# arrjit_use_headers(<target> <variable> <folder/header>)
#
# Finds a library that is only headers, and so suits any system.
function(arrjit_use_headers target variable header)
  find_path(${variable} ${header} REQUIRED NO_CMAKE_FIND_ROOT_PATH
    PATHS /usr/include)
  set(parent ${${variable}})
  if(CMAKE_CROSSCOMPILING)
    # They may lie beside this system's C library, which must stay out of sight.
    cmake_path(GET header PARENT_PATH folder)
    set(parent ${CMAKE_CURRENT_BINARY_DIR}/headers)
    file(MAKE_DIRECTORY ${parent})
    file(CREATE_LINK ${${variable}}/${folder} ${parent}/${folder} SYMBOLIC)
  endif()
  target_include_directories(${target} SYSTEM PRIVATE ${parent})
endfunction()
