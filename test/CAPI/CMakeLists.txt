arrjit_unit_test(CAPI SOURCES CAPI.cpp Compiling.cpp Hosts.cpp LINKS arrjit)
