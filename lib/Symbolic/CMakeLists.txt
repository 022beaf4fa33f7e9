arrjit_component(ArrjitSymbolic
  SOURCES Expr.cpp ExprText.cpp Facts.cpp Simplify.cpp
  LINKS ArrjitSupport)
