arrjit_unit_test(Support SOURCES Support.cpp LINKS ArrjitSupport)
