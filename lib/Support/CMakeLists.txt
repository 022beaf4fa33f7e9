arrjit_component(ArrjitSupport
  SOURCES DType.cpp DTypeText.cpp Error.cpp ExprKind.cpp Prototypes.cpp
    PythonLiteral.cpp TargetInfo.cpp)
