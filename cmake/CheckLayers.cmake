# cmake -DROOT=<checkout> -DTABLE=<file> -P CheckLayers.cmake
#
# TABLE sets visible_from_<folder> for each layer. See arrjit_component.

cmake_minimum_required(VERSION 3.25)
include(${TABLE})

# The innermost layer whose folder holds the file, or nothing.
function(layer_of variable file)
  string(REGEX REPLACE "^(lib|include/arrjit)/" "" folder "${file}")
  while(folder AND NOT DEFINED visible_from_${folder})
    cmake_path(GET folder PARENT_PATH folder)
  endwhile()
  set(${variable} "${folder}" PARENT_SCOPE)
endfunction()

# A private header lies beside the file, or in a folder above it.
function(resolve variable file name)
  set(path include/${name})
  set(folder ${file})
  while(folder AND NOT EXISTS ${ROOT}/${path})
    cmake_path(GET folder PARENT_PATH folder)
    set(path ${folder}/${name})
  endwhile()
  if(NOT EXISTS ${ROOT}/${path})
    set(path "")
  endif()
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/lib/*.cpp ${ROOT}/lib/*.h
  ${ROOT}/include/*.h)
foreach(file IN LISTS files)
  layer_of(own ${file})
  file(STRINGS ${ROOT}/${file} lines REGEX "^#include \"")
  list(FILTER lines EXCLUDE REGEX "\"(mlir|llvm)/")
  list(TRANSFORM lines REPLACE "^#include \"([^\"]+)\".*" "\\1")
  foreach(name IN LISTS lines)
    resolve(path ${file} ${name})
    layer_of(other "${path}")
    if(own AND other AND NOT other IN_LIST visible_from_${own})
      message(SEND_ERROR "${file} includes ${name}, but ${own} does not link ${other}")
    endif()
  endforeach()
endforeach()
