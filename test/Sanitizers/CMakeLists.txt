# The runtime's and the C interface's tests again, instrumented. They are built
# only by `tools/dev sanitize`, and the fuzzer by `tools/dev fuzz-parsers`.

if(NOT GTest_FOUND OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()
find_package(nlohmann_json REQUIRED)

function(sources_of variable)
  foreach(target ${ARGN})
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    list(APPEND all ${sources})
  endforeach()
  set(${variable} ${all} PARENT_SCOPE)
endfunction()

sources_of(runtime_sources ArrjitSupport ArrjitPlan ArrjitRuntime)
sources_of(interface_sources ArrjitSymbolic ArrjitJIT ArrjitInterface arrjit)
list(APPEND interface_sources ${PROJECT_SOURCE_DIR}/lib/Compiler/Job.cpp)
# Instrumented copies of LLVM's inline functions disagree with its libraries.
list(FILTER interface_sources EXCLUDE REGEX "CacheKey|ObjectLoader")
list(FILTER interface_sources EXCLUDE REGEX Statics)

function(sanitized_program name library)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name} EXCLUDE_FROM_ALL ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${library} ${ARG_LINKS})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
endfunction()

set(address_checks address,undefined,fuzzer-no-link)
set(thread_checks thread)
foreach(kind address thread)
  set(library ArrjitRuntime-${kind})
  # The function check reads a tag that generated kernels do not have.
  set(flags -fsanitize=${${kind}_checks} -fno-sanitize=function
    -fno-sanitize-recover=all)
  add_library(${library} OBJECT EXCLUDE_FROM_ALL ${runtime_sources})
  set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${library} SYSTEM PRIVATE
    $<TARGET_PROPERTY:ArrjitRuntime,INCLUDE_DIRECTORIES>)
  target_link_libraries(${library} PRIVATE nlohmann_json::nlohmann_json)
  target_compile_options(${library} PUBLIC ${flags} -O0 -gline-tables-only)
  target_link_options(${library} PUBLIC ${flags})

  sanitized_program(RuntimeTests-${kind} ${library}
    SOURCES ../Runtime/Runtime.cpp ../Runtime/CUDA.cpp ../Plan/IO.cpp
      ../Support/Support.cpp
    LINKS StandInCUDA GTest::gtest_main)
  sanitized_program(CAPITests-${kind} ${library}
    SOURCES ../CAPI/CAPI.cpp ../CAPI/Compiling.cpp ../CAPI/Hosts.cpp
      ${interface_sources}
    LINKS ArrjitJIT GTest::gtest_main)
  target_compile_definitions(CAPITests-${kind} PRIVATE
    $<TARGET_PROPERTY:ArrjitInterface,COMPILE_DEFINITIONS>)
endforeach()

sources_of(parser_sources ArrjitParser)
sources_of(npy_sources arrjit-cli)
list(FILTER npy_sources INCLUDE REGEX "/(Array|Failure|Files|Npy|Platform.*).cpp")
set(frontend ${PROJECT_SOURCE_DIR}/lib/Frontend)
sanitized_program(ParserFuzzer ArrjitRuntime-address
  SOURCES Fuzzer.cpp ${parser_sources} ${npy_sources}
    ${frontend}/Extern/Declarations.cpp ${frontend}/Extern/Tokens.cpp
    ${frontend}/Extern/Prototype.cpp ${frontend}/Core/Types.cpp
  LINKS arrjit ArrjitLLVM)
target_include_directories(ParserFuzzer PRIVATE ${frontend})
target_link_options(ParserFuzzer PRIVATE -fsanitize=fuzzer)

# For the linter, which then does not see the others twice.
add_library(ParserFuzzerEntry OBJECT EXCLUDE_FROM_ALL Fuzzer.cpp)
target_include_directories(ParserFuzzerEntry PRIVATE ${frontend})
target_link_libraries(ParserFuzzerEntry PRIVATE ArrjitRuntime)
