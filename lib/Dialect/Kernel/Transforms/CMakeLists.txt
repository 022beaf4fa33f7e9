arrjit_passes()
arrjit_component(ArrjitKernelTransforms MLIR
  SOURCES CheckTypes.cpp LowerFaults.cpp LowerHalves.cpp NormalizeSpaces.cpp
    OutlineLoops.cpp Spaces.cpp Split.cpp
  LINKS ArrjitKernelAnalysis)
