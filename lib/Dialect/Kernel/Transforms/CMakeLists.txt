arrjit_passes()
arrjit_component(ArrjitKernelTransforms MLIR
  SOURCES CheckTypes.cpp GroupLoops.cpp LowerFaults.cpp LowerHalves.cpp
    NormalizeSpaces.cpp OutlineLoops.cpp Outlining.cpp Privatize.cpp Spaces.cpp
    Split.cpp
    TailDuplication.cpp
  LINKS ArrjitKernelAnalysis)
