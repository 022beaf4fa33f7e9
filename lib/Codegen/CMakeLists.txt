add_subdirectory(Common)
add_subdirectory(CPU)
add_subdirectory(GPU)

arrjit_passes()
arrjit_component(ArrjitCodegen MLIR
  SOURCES Configure.cpp EmitKernels.cpp InsertPolls.cpp MergeFunctions.cpp
    SelectSchedule.cpp
  LINKS ArrjitCodegenCPU ArrjitCodegenGPU)
