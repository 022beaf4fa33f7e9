add_executable(arrjit-opt Main.cpp)
target_link_libraries(arrjit-opt PRIVATE ArrjitCompiler)
arrjit_use_mlir(arrjit-opt)
