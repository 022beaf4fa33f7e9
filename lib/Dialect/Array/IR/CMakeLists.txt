arrjit_dialect(Array)
arrjit_component(ArrjitArrayIR MLIR
  SOURCES ArrayDialect.cpp ArrayOps.cpp CompositeOps.cpp ForOp.cpp
    ProgramState.cpp
  LINKS ArrjitKernelIR ArrjitPlan)
