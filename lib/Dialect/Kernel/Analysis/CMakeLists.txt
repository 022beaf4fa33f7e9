arrjit_component(ArrjitKernelAnalysis MLIR
  SOURCES Accesses.cpp Contraction.cpp Features.cpp HostLoops.cpp Staging.cpp
  LINKS ArrjitArrayAnalysis)
