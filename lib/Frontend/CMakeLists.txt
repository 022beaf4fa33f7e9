add_subdirectory(Parser)

# Each layer may use those before it. To call a built-in or a program's function,
# the lower ones go through Context, which the interpreter implements.
include_directories(.)
add_subdirectory(Core)
add_subdirectory(Prelude)
add_subdirectory(Extern)
add_subdirectory(Builtins)
add_subdirectory(Interpreter)
add_subdirectory(Decompose)

arrjit_component(ArrjitFrontend MLIR
  SOURCES Frontend.cpp
  LINKS ArrjitInterpreter)
