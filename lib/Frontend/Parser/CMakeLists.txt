arrjit_component(ArrjitParser
  SOURCES
    Definitions.cpp
    Encoding.cpp
    Expressions.cpp
    Lexer.cpp
    Literals.cpp
    Operators.cpp
    Parser.cpp
    Program.cpp
    Statements.cpp
    Strings.cpp
    Walk.cpp
  LINKS ArrjitSupport ArrjitLLVM)
