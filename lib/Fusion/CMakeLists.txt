arrjit_component(ArrjitFusion MLIR
  SOURCES Emit.cpp Fusion.cpp Group.cpp Indexing.cpp Outputs.cpp Summary.cpp
  LINKS ArrjitDialect)
