arrjit_component(ArrjitConversion MLIR
  SOURCES
    Body.cpp
    CPUMemory.cpp
    CPUSkeletons.cpp
    Code.cpp
    Folds.cpp
    Function.cpp
    GPUMemory.cpp
    GPUSkeletons.cpp
    KernelToLLVM.cpp
    Memory.cpp
    Team.cpp
    Varying.cpp
  LINKS ArrjitSchedule)
