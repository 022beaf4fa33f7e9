add_subdirectory(arrjit)
add_subdirectory(arrjit-opt)
