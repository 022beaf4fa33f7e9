# Linked into the test, so that the runtime finds it already loaded.
add_library(StandInCUDA SHARED StandInCUDA.cpp)
set_target_properties(StandInCUDA PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

arrjit_unit_test(Runtime SOURCES Runtime.cpp CUDA.cpp Dense.cpp Fourier.cpp
    Sort.cpp
  LINKS ArrjitRuntime StandInCUDA)
