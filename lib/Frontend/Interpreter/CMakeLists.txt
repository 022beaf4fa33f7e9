arrjit_component(ArrjitInterpreter MLIR
  SOURCES
    Access.cpp
    Aliases.cpp
    Arguments.cpp
    ArrayFlow.cpp
    ArrayLoops.cpp
    Calls.cpp
    Carry.cpp
    ControlFlow.cpp
    Expressions.cpp
    Iterators.cpp
    Join.cpp
    Liveness.cpp
    Masks.cpp
    Results.cpp
    Statements.cpp
  LINKS ArrjitBuiltins)
