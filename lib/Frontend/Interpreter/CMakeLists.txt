arrjit_component(ArrjitInterpreter MLIR
  SOURCES
    Access.cpp
    Aliases.cpp
    Arguments.cpp
    Calls.cpp
    Classes.cpp
    Comprehensions.cpp
    ControlFlow.cpp
    Exceptions.cpp
    Expressions.cpp
    HostVariables.cpp
    Iterators.cpp
    Join.cpp
    ListJoins.cpp
    Liveness.cpp
    Loops.cpp
    Masks.cpp
    Names.cpp
    Outer.cpp
    Recipes.cpp
    Results.cpp
    ScalarJoinPoint.cpp
    Statements.cpp
    StepJoinPoint.cpp
    Unrolling.cpp
  LINKS ArrjitBuiltins)
