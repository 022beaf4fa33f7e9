arrjit_component(ArrjitConversion MLIR
  SOURCES
    Body.cpp
    Carry.cpp
    CPULoops.cpp
    CPUMemory.cpp
    CPUProduct.cpp
    CPUSkeletons.cpp
    Code.cpp
    Folds.cpp
    Function.cpp
    GPUMemory.cpp
    GPUProduct.cpp
    GPUSkeletons.cpp
    HostCode.cpp KernelToLLVM.cpp Nest.cpp
    Memory.cpp
    Products.cpp
    RowCache.cpp
    Team.cpp
    Tile.cpp
    Varying.cpp
  LINKS ArrjitSchedule)
