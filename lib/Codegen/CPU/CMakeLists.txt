arrjit_component(ArrjitCodegenCPU MLIR
  SOURCES ChainedScan.cpp Column.cpp Configure.cpp Contraction.cpp Emitter.cpp
    Map.cpp Memory.cpp OutlinedLoop.cpp Panel.cpp Row.cpp RowCache.cpp
    Strategies.cpp Tile.cpp Tiled.cpp WriteCombiner.cpp
  LINKS ArrjitCodegenCommon)
