# Generates C++ from the .td files in the headers of the current folder.

add_custom_target(ArrjitGenerated)
file(GLOB_RECURSE ARRJIT_TD_FILES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.td)

# Adds the output to the caller's `outputs`. An output that has not changed keeps
# its time, so nothing that includes it is built again.
function(arrjit_tablegen source output)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/lib ${CMAKE_CURRENT_SOURCE_DIR})
  set(path ${PROJECT_BINARY_DIR}/include/arrjit/${folder}/${output})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/arrjit/${folder})
  add_custom_command(OUTPUT ${path}
    COMMAND ${ARRJIT_MLIR_TBLGEN} ${ARGN}
      ${PROJECT_SOURCE_DIR}/include/arrjit/${folder}/${source}
      -I ${LLVM_INCLUDE_DIR} -I ${PROJECT_SOURCE_DIR}/include
      --write-if-changed -o ${path}
    DEPENDS ${ARRJIT_TD_FILES})
  set(outputs ${outputs} ${path} PARENT_SCOPE)
endfunction()

function(arrjit_generate)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/lib ${CMAKE_CURRENT_SOURCE_DIR})
  string(MAKE_C_IDENTIFIER Generated/${folder} target)
  add_custom_target(${target} DEPENDS ${ARGN})
  add_dependencies(ArrjitGenerated ${target})
endfunction()

# arrjit_dialect(<Name>): from <Name>Ops.td.
function(arrjit_dialect name)
  string(TOLOWER ${name} dialect)
  set(parts Dialect Ops Types Attrs Enums)
  set(generators dialect op typedef attrdef enum)
  set(suffixes h cpp)
  set(halves decls defs)
  foreach(part generator IN ZIP_LISTS parts generators)
    foreach(suffix half IN ZIP_LISTS suffixes halves)
      arrjit_tablegen(${name}Ops.td ${name}${part}.${suffix}.inc
        -gen-${generator}-${half} -dialect=${dialect}
        -typedefs-dialect=${dialect} -attrdefs-dialect=${dialect})
    endforeach()
  endforeach()
  arrjit_generate(${outputs})
endfunction()

# From Passes.td.
function(arrjit_passes)
  arrjit_tablegen(Passes.td Passes.h.inc -gen-pass-decls)
  arrjit_generate(${outputs})
endfunction()
