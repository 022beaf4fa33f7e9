arrjit_passes()
arrjit_component(ArrjitArrayTransforms MLIR
  SOURCES Fusion/Budget.cpp Fusion/Checks.cpp Fusion/Emit.cpp Fusion/Fuse.cpp
    Fusion/Group.cpp Fusion/Indexing.cpp Fusion/Outputs.cpp Fusion/Rows.cpp
    Fusion/Summary.cpp
    EliminateFaults.cpp HoistChecks.cpp LowerLoops.cpp PlaceCalls.cpp
    ReleaseBuffers.cpp RemoveDeadCode.cpp Rewrites.cpp SelectRoutines.cpp
  LINKS ArrjitKernelAnalysis)
