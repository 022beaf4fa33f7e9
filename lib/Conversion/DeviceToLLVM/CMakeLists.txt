arrjit_passes()
arrjit_component(ArrjitDeviceToLLVM MLIR
  SOURCES Calls.cpp DeviceToLLVM.cpp Functions.cpp GPU.cpp Matrices.cpp Memory.cpp Polls.cpp
  LINKS ArrjitArrayIR ArrjitDeviceIR)
