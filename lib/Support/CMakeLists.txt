find_package(Threads REQUIRED)

arrjit_component(ArrjitSupport
  SOURCES DType.cpp DTypeText.cpp Error.cpp ExprKind.cpp Fork.cpp Fourier.cpp
    Messages.cpp Platform${CMAKE_SYSTEM_NAME}.cpp Prototypes.cpp
    PythonLiteral.cpp TargetInfo.cpp
  LINKS Threads::Threads)
