arrjit_component(ArrjitCodegenGPU MLIR
  SOURCES Atomics.cpp BlockStrided.cpp ConfigureLoop.cpp Contraction.cpp
    Emitter.cpp GroupSchedule.cpp LocalArray.cpp LookBack.cpp Map.cpp Matrix.cpp
    MatrixSchedule.cpp MatrixTiles.cpp Memory.cpp OutlinedLoop.cpp Row.cpp
    RowSchedule.cpp Staged.cpp StagedTiles.cpp Strategies.cpp SwizzledLines.cpp
    Team.cpp Tiled.cpp
  LINKS ArrjitCodegenCommon)
