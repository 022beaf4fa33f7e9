arrjit_component(ArrjitKernelAnalysis MLIR
  SOURCES Accesses.cpp Contraction.cpp Features.cpp HostLoops.cpp
    LoopCosts.cpp Staging.cpp
  LINKS ArrjitArrayAnalysis)
