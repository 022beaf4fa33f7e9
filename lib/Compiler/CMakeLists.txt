arrjit_component(ArrjitPlanning MLIR
  SOURCES PlanBuilder.cpp
  LINKS ArrjitConversion ArrjitFusion)

arrjit_component(ArrjitCompiler MLIR
  SOURCES Compiler.cpp Polling.cpp Workshop.cpp
  LINKS ArrjitFrontend ArrjitPlanning ArrjitTarget)
