find_package(SPIRV-Tools REQUIRED)

arrjit_component(ArrjitTarget
  SOURCES
    Backend.cpp Builtins.cpp Half.cpp Legality.cpp Passes.cpp Scalarize.cpp
    Target.cpp
    CPU/CPU.cpp CPU/InlineMath.cpp CPU/Math.cpp CPU/Processor.cpp
    NVPTX/Libdevice.cpp NVPTX/NVPTX.cpp
    SPIRV/OpenCL.cpp SPIRV/SPIRV.cpp
  LINKS ArrjitSupport ArrjitLLVM SPIRV-Tools-static)
target_include_directories(ArrjitTarget PRIVATE .)
target_compile_options(ArrjitTarget PRIVATE ${ARRJIT_MLIR_FLAGS})
target_precompile_headers(ArrjitTarget PRIVATE
  <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h> <llvm/Target/TargetMachine.h>)
