# The C++ unit tests and the lit suite, both run by CTest. pytest runs the rest.

add_custom_target(unit-tests)
find_package(GTest)

# arrjit_unit_test(<Name> [MLIR] SOURCES <file>... LINKS <target>...)
#
# Builds test/bin/<Name>Tests. MLIR is as for arrjit_component.
function(arrjit_unit_test name)
  if(NOT GTest_FOUND)
    return()
  endif()
  cmake_parse_arguments(ARG "MLIR" "" "SOURCES;LINKS" ${ARGN})
  set(target ${name}Tests)
  add_executable(${target} ${ARG_SOURCES})
  target_link_libraries(${target} PRIVATE ${ARG_LINKS} GTest::gtest_main)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  if(ARG_MLIR)
    arrjit_use_mlir(${target})
  else()
    # GoogleTest's macros take several times as long to build when optimised.
    target_compile_options(${target} PRIVATE -O0)
  endif()
  add_dependencies(unit-tests ${target})
  add_test(NAME ${name} COMMAND ${target} --gtest_brief=1)
endfunction()

file(GLOB components CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(component ${components})
  cmake_path(GET component PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

find_program(ARRJIT_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_DIR})
if(ARRJIT_LIT)
  add_test(NAME lit COMMAND ${ARRJIT_LIT} -sv ${CMAKE_CURRENT_SOURCE_DIR}
    -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_DIR})
endif()
