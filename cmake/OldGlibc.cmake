# Makes what is installed need only the glibc in ARRJIT_GLIBC_ROOT, and libgcc_s.
#
# Only the link changes. LLVM's archives were compiled for this system's glibc
# anyway, and lib/Support/OldGlibc.cpp supplies the little that they miss.

add_library(ArrjitOldGlibc OBJECT lib/Support/OldGlibc.cpp)

function(compiler_file variable name)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${variable} ${path} PARENT_SCOPE)
endfunction()

compiler_file(libstdcxx libstdc++.a)
cmake_path(GET libstdcxx PARENT_PATH gcc_folder)
# It lies beside this system's glibc, which must stay out of sight. Its own
# imports do not matter, since each system has its own.
compiler_file(unwinder libgcc_s.so.1)
file(COPY ${unwinder} DESTINATION ${PROJECT_BINARY_DIR}/unwinder)
foreach(target arrjit arrjit-cli arrjit-python)
  target_link_options(${target} PRIVATE
    --sysroot=${ARRJIT_GLIBC_ROOT} --gcc-install-dir=${gcc_folder}
    -B${ARRJIT_GLIBC_ROOT}/usr/lib64 -L${ARRJIT_GLIBC_ROOT}/usr/lib64
    -L${PROJECT_BINARY_DIR}/unwinder LINKER:--allow-shlib-undefined)
  # These were not yet part of libc.
  target_link_libraries(${target} PRIVATE ArrjitOldGlibc pthread dl rt)
endforeach()

# A host's libstdc++ may be older than ours, so the runtime library becomes one
# object that holds a private copy. The host's linker drops what is not used.
get_target_property(objects arrjit-runtime SOURCES)
list(APPEND objects $<TARGET_OBJECTS:ArrjitOldGlibc>)
set(sealed ${PROJECT_BINARY_DIR}/runtime.o)
add_custom_command(OUTPUT ${sealed}
  COMMAND ld -r --force-group-allocation -o ${sealed} ${objects} ${libstdcxx}
  # A unique symbol can be made local only once it is weak.
  COMMAND objcopy --wildcard --weaken-symbol=_Z* ${sealed}
  COMMAND objcopy --wildcard --keep-global-symbol=arrjit_* ${sealed}
  DEPENDS ${objects} COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(ArrjitSealedRuntime DEPENDS ${sealed})
add_dependencies(arrjit-runtime ArrjitSealedRuntime)
set_source_files_properties(${sealed} TARGET_DIRECTORY arrjit-runtime
  PROPERTIES GENERATED ON)
set_target_properties(arrjit-runtime PROPERTIES SOURCES ${sealed}
  INTERFACE_LINK_LIBRARIES "m;pthread;dl" INTERFACE_LINK_OPTIONS -Wl,--gc-sections)
