arrjit_component(ArrjitFusion MLIR
  SOURCES Budget.cpp Checks.cpp Emit.cpp Fusion.cpp Group.cpp Indexing.cpp Outputs.cpp Summary.cpp
  LINKS ArrjitDialect)
