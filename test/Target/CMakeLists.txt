add_executable(arrjit-codegen Codegen.cpp)
target_link_libraries(arrjit-codegen PRIVATE ArrjitTarget)
set_target_properties(arrjit-codegen PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
add_dependencies(unit-tests arrjit-codegen)
