arrjit_component(ArrjitSupport SOURCES DType.cpp DTypeText.cpp Error.cpp HostOp.cpp
  Prototypes.cpp)
