arrjit_component(ArrjitFusion MLIR
  SOURCES Calls.cpp Emit.cpp Fusion.cpp Group.cpp Indexing.cpp Summary.cpp
  LINKS ArrjitDialect)
