arrjit_passes()
arrjit_component(ArrjitArrayTransforms MLIR
  SOURCES Fusion/Budget.cpp Fusion/Checks.cpp Fusion/Emit.cpp Fusion/Fuse.cpp
    Fusion/Group.cpp Fusion/Indexing.cpp Fusion/Outputs.cpp Fusion/Rows.cpp
    Fusion/Summary.cpp Fusion/Uses.cpp
    TimeBlocking/BlockTime.cpp TimeBlocking/Builders.cpp
    TimeBlocking/Dependences.cpp TimeBlocking/FusedSteps.cpp
    TimeBlocking/SkewedTiles.cpp TimeBlocking/Stencil.cpp
    EliminateFaults.cpp HoistChecks.cpp LowerLoops.cpp PlaceCalls.cpp
    PlaceLoops.cpp ReduceMasks.cpp ReleaseBuffers.cpp RemoveDeadCode.cpp
    OrderProducts.cpp PredicateStores.cpp Rewrites.cpp SelectRoutines.cpp
    ShortCircuit.cpp
    Loops/Batch.cpp Loops/Building.cpp Loops/CarriedMap.cpp Loops/Counters.cpp
    Loops/CountedLoops.cpp Loops/Deciding.cpp
    Loops/Distribution.cpp Loops/ErrorRecord.cpp Loops/ExprExpander.cpp
    Loops/Flattening.cpp Loops/Independence.cpp Loops/Interchange.cpp
    Loops/Lifting.cpp Loops/LoopContext.cpp Loops/ParallelizeLoops.cpp
    Loops/Promotion.cpp Loops/Recurrence.cpp Loops/ScalarSteps.cpp
    Loops/Scalarizer.cpp Loops/SimplifySteps.cpp Loops/Wavefront.cpp
  LINKS ArrjitKernelAnalysis)
