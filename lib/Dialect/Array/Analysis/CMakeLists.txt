arrjit_component(ArrjitArrayAnalysis MLIR
  SOURCES Aliasing.cpp
  LINKS ArrjitArrayIR)
