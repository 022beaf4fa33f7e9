arrjit_component(ArrjitHeuristics
  SOURCES Choose.cpp ChooseGPU.cpp ChooseProduct.cpp ScheduleText.cpp
  LINKS ArrjitSymbolic)

arrjit_component(ArrjitSchedule MLIR
  SOURCES Kernels.cpp Product.cpp Profile.cpp Spaces.cpp Split.cpp Staging.cpp
  LINKS ArrjitDialect ArrjitHeuristics)
