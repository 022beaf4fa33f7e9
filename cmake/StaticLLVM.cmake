# LLVM and MLIR 22, linked from their static archives.
#
# Debian's CMake packages would pull in the shared LLVM and z3, and a shared
# LLVM clashes with the other copies that a host process may hold.

if(DEFINED ENV{ARRJIT_LLVM_CONFIG})
  set(ARRJIT_LLVM_CONFIG $ENV{ARRJIT_LLVM_CONFIG} CACHE FILEPATH "")
endif()
find_program(ARRJIT_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)

function(llvm_config variable)
  execute_process(COMMAND ${ARRJIT_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output)
  set(${variable} ${output} PARENT_SCOPE)
endfunction()

llvm_config(LLVM_VERSION --version)
if(NOT LLVM_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "arrjit needs LLVM 22, but ${ARRJIT_LLVM_CONFIG} is "
    "${LLVM_VERSION}. Set ARRJIT_LLVM_CONFIG to LLVM 22's llvm-config.")
endif()
llvm_config(LLVM_INCLUDE_DIR --includedir)
llvm_config(LLVM_LIBRARY_DIR --libdir)
llvm_config(LLVM_TOOLS_DIR --bindir)
llvm_config(llvm_archives --link-static --libfiles
  x86 aarch64 nvptx spirv orcjit passes irreader linker)
list(FILTER llvm_archives EXCLUDE REGEX "Polly")
if(CMAKE_CROSSCOMPILING)
  # The other system's packages lie in its root as this one's do here.
  foreach(paths LLVM_INCLUDE_DIR LLVM_LIBRARY_DIR llvm_archives)
    list(TRANSFORM ${paths} PREPEND "${CMAKE_SYSROOT}")
  endforeach()
endif()
file(GLOB mlir_archives ${LLVM_LIBRARY_DIR}/libMLIR*.a)
list(FILTER mlir_archives EXCLUDE REGEX "MLIRCAPI|Test|ExecutionEngine")
find_program(ARRJIT_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_DIR} REQUIRED)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ARRJIT_ZSTD zstd REQUIRED)

# The linker takes only the members that it needs.
add_library(ArrjitLLVM INTERFACE)
target_include_directories(ArrjitLLVM SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIR} ${PROJECT_BINARY_DIR}/include)
arrjit_link_group(archives ${mlir_archives} ${llvm_archives})
target_link_libraries(ArrjitLLVM INTERFACE ${archives}
  ZLIB::ZLIB ${ARRJIT_ZSTD} Threads::Threads ${CMAKE_DL_LIBS})

# The compiler's own code takes little of a compilation's time, and takes half
# as long to build at -O1.
set(ARRJIT_MLIR_FLAGS $<$<CONFIG:Release>:-O1>)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(ArrjitPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(ArrjitPrecompiled PRIVATE ArrjitLLVM)
target_compile_options(ArrjitPrecompiled PRIVATE ${ARRJIT_MLIR_FLAGS}
  $<$<CXX_COMPILER_ID:Clang>:-Xclang -fno-pch-timestamp>)
target_precompile_headers(ArrjitPrecompiled PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/IR/BuiltinOps.h> <mlir/IR/IRMapping.h> <mlir/Pass/Pass.h>
  <functional> <map> <span> <unordered_map> <unordered_set> <variant>)

function(arrjit_use_mlir target)
  target_link_libraries(${target} PUBLIC ArrjitLLVM)
  target_compile_options(${target} PRIVATE ${ARRJIT_MLIR_FLAGS})
  target_precompile_headers(${target} REUSE_FROM ArrjitPrecompiled)
  add_dependencies(${target} ArrjitGenerated)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    # The precompiled header is built as for a library, without -fPIE.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()
