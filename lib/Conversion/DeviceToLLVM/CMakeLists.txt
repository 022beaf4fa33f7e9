arrjit_passes()
arrjit_component(ArrjitDeviceToLLVM MLIR
  SOURCES Calls.cpp DeviceToLLVM.cpp Functions.cpp GPU.cpp Memory.cpp Polls.cpp
  LINKS ArrjitArrayIR ArrjitDeviceIR)
