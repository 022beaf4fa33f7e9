find_package(Threads REQUIRED)

arrjit_component(ArrjitSupport
  SOURCES DType.cpp DTypeText.cpp Error.cpp ExprKind.cpp Fork.cpp Fourier.cpp
    Messages.cpp Prototypes.cpp PythonLiteral.cpp TargetInfo.cpp
  LINKS Threads::Threads)
