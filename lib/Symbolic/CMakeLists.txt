arrjit_component(ArrjitSymbolic
  SOURCES Expr.cpp ExprText.cpp Facts.cpp Ranges.cpp Simplify.cpp
  LINKS ArrjitSupport)
