arrjit_component(ArrjitExtern MLIR
  SOURCES
    Call.cpp
    Declarations.cpp
    Prototype.cpp
    Rows.cpp
    Tokens.cpp
  LINKS ArrjitPrelude)
