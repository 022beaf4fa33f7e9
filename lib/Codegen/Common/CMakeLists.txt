arrjit_component(ArrjitCodegenCommon MLIR
  SOURCES Configurator.cpp ConfigureLoop.cpp Contraction.cpp Divergence.cpp
    KernelFunction.cpp LaneContext.cpp LoopEmitter.cpp LoopHostSteps.cpp
    LoopNest.cpp Memory.cpp Operations.cpp Reductions.cpp Strategy.cpp
    VectorBuilder.cpp Vectorizer.cpp
  LINKS ArrjitDeviceIR ArrjitKernelTransforms)
target_include_directories(ArrjitCodegenCommon PUBLIC ..)
