arrjit_unit_test(Parser SOURCES Parser.cpp LINKS ArrjitParser)
arrjit_unit_test(Float64 SOURCES Float64.cpp LINKS ArrjitCompiler)

add_executable(arrjit-functions Functions.cpp)
target_link_libraries(arrjit-functions PRIVATE ArrjitFrontend)
set_target_properties(arrjit-functions PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
add_dependencies(unit-tests arrjit-functions)
