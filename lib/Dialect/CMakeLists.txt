arrjit_dialect(Kernel)
arrjit_dialect(Array)

arrjit_component(ArrjitDialect MLIR
  SOURCES
    Array/Analysis/Aliasing.cpp
    Array/IR/ArrayDialect.cpp
    Array/IR/ArrayOps.cpp
    Kernel/IR/KernelDialect.cpp
    Kernel/IR/KernelOps.cpp
    Kernel/IR/Utils.cpp
  LINKS ArrjitSymbolic)
