arrjit_component(ArrjitSupport
  SOURCES DType.cpp DTypeText.cpp Error.cpp ExprKind.cpp Prototypes.cpp
    TargetInfo.cpp)
