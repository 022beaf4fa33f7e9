arrjit_unit_test(Parser SOURCES Parser.cpp LINKS ArrjitParser)
