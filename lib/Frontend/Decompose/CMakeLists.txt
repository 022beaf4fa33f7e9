arrjit_passes()
arrjit_component(ArrjitDecompose MLIR
  SOURCES Decompose.cpp InlinedArray.cpp SmallMatrices.cpp TiledMatrices.cpp
    Tiles.cpp Sort/Bitonic.cpp Sort/Radix.cpp Sort/Sort.cpp
    Fourier/Butterflies.cpp Fourier/MixedRadix.cpp Fourier/RootTable.cpp
  LINKS ArrjitArrayTransforms ArrjitInterpreter)
