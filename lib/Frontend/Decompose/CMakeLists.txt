arrjit_passes()
arrjit_component(ArrjitDecompose MLIR
  SOURCES Decompose.cpp InlinedArray.cpp
    Fourier/Butterflies.cpp Fourier/MixedRadix.cpp Fourier/RootTable.cpp
  LINKS ArrjitArrayTransforms ArrjitInterpreter)
