arrjit_component(ArrjitSymbolic
  SOURCES Expr.cpp ExprText.cpp Ranges.cpp ShapeEnvironment.cpp Simplify.cpp
  LINKS ArrjitSupport)
