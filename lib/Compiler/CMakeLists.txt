arrjit_passes()
arrjit_component(ArrjitCompiler MLIR
  SOURCES AttachTarget.cpp Compiler.cpp CompilerInstance.cpp Pipeline.cpp
  LINKS ArrjitArrayTransforms ArrjitCodegen ArrjitDeviceToLLVM ArrjitFrontend
    ArrjitProgramToPlan ArrjitTarget)
