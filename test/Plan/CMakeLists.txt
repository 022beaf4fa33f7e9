arrjit_unit_test(Plan SOURCES IO.cpp LINKS ArrjitPlan)
