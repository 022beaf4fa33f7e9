arrjit_passes()
arrjit_component(ArrjitDecompose MLIR
  SOURCES Decompose.cpp
  LINKS ArrjitArrayTransforms ArrjitInterpreter)
