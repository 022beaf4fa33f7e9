arrjit_unit_test(CAPI SOURCES CAPI.cpp Compiling.cpp LINKS arrjit)
