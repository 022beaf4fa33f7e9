arrjit_dialect(Device)
arrjit_component(ArrjitDeviceIR MLIR
  SOURCES DeviceDialect.cpp
  LINKS ArrjitSupport)
