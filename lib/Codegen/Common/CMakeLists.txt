arrjit_component(ArrjitCodegenCommon MLIR
  SOURCES Configurator.cpp ConfigureLoop.cpp Contraction.cpp Divergence.cpp
    KernelFunction.cpp LaneContext.cpp Memory.cpp Operations.cpp
    OutlinedLoop.cpp Reductions.cpp Strategy.cpp VectorBuilder.cpp
    Vectorizer.cpp
  LINKS ArrjitDeviceIR ArrjitKernelTransforms)
target_include_directories(ArrjitCodegenCommon PUBLIC ..)
