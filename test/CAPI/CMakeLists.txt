arrjit_unit_test(CAPI SOURCES CAPI.cpp LINKS arrjit)
