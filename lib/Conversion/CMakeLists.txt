arrjit_component(ArrjitConversion MLIR
  SOURCES
    Body.cpp
    Carry.cpp
    CPUCarry.cpp
    CPULoops.cpp
    CPUMemory.cpp
    CPUProduct.cpp
    CPUSkeletons.cpp
    Code.cpp
    ColumnFolds.cpp
    Folds.cpp
    Function.cpp
    GPUMemory.cpp
    GPUProduct.cpp
    GPUSkeletons.cpp
    HostCode.cpp
    KernelToLLVM.cpp
    Memory.cpp
    Nest.cpp
    Outbox.cpp
    Products.cpp
    RowCache.cpp
    Stage.cpp
    Team.cpp
    Tile.cpp
    Varying.cpp
  LINKS ArrjitSchedule)
