arrjit_dialect(Kernel)
arrjit_dialect(Array)

arrjit_component(ArrjitDialect MLIR
  SOURCES
    Array/Aliasing.cpp
    Array/ArrayDialect.cpp
    Array/ArrayOps.cpp
    Kernel/KernelDialect.cpp
    Kernel/KernelOps.cpp
    Kernel/Utils.cpp
  LINKS ArrjitSymbolic)
