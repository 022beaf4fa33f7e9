arrjit_component(ArrjitPlanning MLIR
  SOURCES Nests.cpp PlanBuilder.cpp
  LINKS ArrjitConversion ArrjitFusion)

arrjit_component(ArrjitCompiler MLIR
  SOURCES Calls.cpp Compiler.cpp Polling.cpp Workshop.cpp
  LINKS ArrjitFrontend ArrjitPlanning ArrjitTarget)
