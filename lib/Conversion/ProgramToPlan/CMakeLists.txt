arrjit_component(ArrjitProgramToPlan MLIR
  SOURCES ProgramToPlan.cpp
  LINKS ArrjitArrayAnalysis)
