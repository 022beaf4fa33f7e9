arrjit_unit_test(Symbolic SOURCES Rewrites.cpp LINKS ArrjitSymbolic)
