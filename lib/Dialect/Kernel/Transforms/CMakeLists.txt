arrjit_passes()
arrjit_component(ArrjitKernelTransforms MLIR
  SOURCES CheckTypes.cpp LowerFaults.cpp LowerHalves.cpp NormalizeSpaces.cpp
    OutlineLoops.cpp Privatize.cpp Spaces.cpp Split.cpp
  LINKS ArrjitKernelAnalysis)
