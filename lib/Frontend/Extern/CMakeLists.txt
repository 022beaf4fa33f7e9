arrjit_component(ArrjitExtern MLIR
  SOURCES
    Call.cpp
    Prototype.cpp
    Rows.cpp
  LINKS ArrjitFrontendCore)
