arrjit_dialect(Kernel)
arrjit_component(ArrjitKernelIR MLIR
  SOURCES Diagnostics.cpp ElementCode.cpp Fields.cpp KernelDialect.cpp
    KernelOps.cpp Schedule.cpp Subscripts.cpp Utils.cpp
  LINKS ArrjitSymbolic)
