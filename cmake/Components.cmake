# How the project's own static libraries are declared.

include(Platform)

add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections
  # Host expressions must round as Python's do.
  -ffp-contract=off)
arrjit_link_sparingly()

# arrjit_component(<name> [MLIR] SOURCES <file>... [LINKS <target>...])
#
# MLIR marks a component that includes the dialects, and so shares their
# precompiled header. A component is a layer: its folder of lib/ and of
# include/arrjit/ may include only those that it links, which come before it.
function(arrjit_component name)
  cmake_parse_arguments(ARG "MLIR" "" "SOURCES;LINKS" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC ${ARG_LINKS})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/lib ${CMAKE_CURRENT_SOURCE_DIR})
  set(visible ${folder})
  foreach(link IN LISTS ARG_LINKS)
    if(link MATCHES "^Arrjit" AND NOT TARGET ${link})
      message(FATAL_ERROR "${name} links ${link}, which is a later layer")
    endif()
    get_property(below GLOBAL PROPERTY ARRJIT_VISIBLE_${link})
    list(APPEND visible ${below})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set_property(GLOBAL PROPERTY ARRJIT_VISIBLE_${name} ${visible})
  set_property(GLOBAL APPEND_STRING PROPERTY ARRJIT_LAYERS
    "set(visible_from_${folder} ${visible})\n")
  if(ARG_MLIR)
    arrjit_use_mlir(${name})
  endif()
endfunction()

# Makes the build fail if a file includes a layer that its own does not link.
function(arrjit_enforce_layers)
  get_property(layers GLOBAL PROPERTY ARRJIT_LAYERS)
  set(table ${PROJECT_BINARY_DIR}/Layers.cmake)
  file(CONFIGURE OUTPUT ${table} CONTENT "${layers}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS lib/*.cpp lib/*.h include/*.h)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  add_custom_command(OUTPUT layers.checked
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DTABLE=${table} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch layers.checked
    DEPENDS ${script} ${table} ${sources} COMMENT "Checking the layers")
  add_custom_target(ArrjitLayers ALL DEPENDS layers.checked)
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
