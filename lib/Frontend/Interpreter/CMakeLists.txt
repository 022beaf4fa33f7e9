arrjit_component(ArrjitInterpreter MLIR
  SOURCES
    Access.cpp
    Aliases.cpp
    Arguments.cpp
    Calls.cpp
    ControlFlow.cpp
    Expressions.cpp
    HostVariables.cpp
    Iterators.cpp
    Join.cpp
    Liveness.cpp
    Loops.cpp
    Masks.cpp
    Results.cpp
    ScalarJoinPoint.cpp
    Statements.cpp
    StepJoinPoint.cpp
    Unrolling.cpp
  LINKS ArrjitBuiltins)
