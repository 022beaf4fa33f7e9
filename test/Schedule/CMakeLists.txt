arrjit_unit_test(Schedule SOURCES Choose.cpp LINKS ArrjitHeuristics)
