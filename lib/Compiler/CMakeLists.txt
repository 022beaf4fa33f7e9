arrjit_passes()
arrjit_component(ArrjitCompiler MLIR
  SOURCES AttachTarget.cpp Compiler.cpp CompilerInstance.cpp ImportIR.cpp Job.cpp
    Partition.cpp Pipeline.cpp
    Verify/ElementCode.cpp Verify/Expressions.cpp Verify/State.cpp Verify/Steps.cpp
    Verify/Text.cpp
  LINKS ArrjitArrayTransforms ArrjitCodegen ArrjitDecompose ArrjitDeviceToLLVM
    ArrjitFrontend ArrjitProgramToPlan ArrjitTarget)
