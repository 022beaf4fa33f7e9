arrjit_component(ArrjitPlan SOURCES JSON.cpp Routines.cpp Verify.cpp
  LINKS ArrjitSupport)
arrjit_use_headers(ArrjitPlan ARRJIT_JSON_INCLUDE_DIR nlohmann/json.hpp)
