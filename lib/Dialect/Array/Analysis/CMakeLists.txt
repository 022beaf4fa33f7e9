arrjit_component(ArrjitArrayAnalysis MLIR
  SOURCES Aliasing.cpp Dependence.cpp LinearSystem.cpp Variables.cpp
  LINKS ArrjitArrayIR)
