arrjit_component(ArrjitParser
  SOURCES
    Encoding.cpp
    Expressions.cpp
    Lexer.cpp
    Literals.cpp
    Operators.cpp
    Parser.cpp
    Program.cpp
    Statements.cpp
    Walk.cpp
  LINKS ArrjitSupport ArrjitLLVM)
