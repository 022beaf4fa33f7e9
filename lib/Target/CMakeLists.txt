find_package(SPIRV-Tools-opt REQUIRED)
find_package(SPIRV-Tools-link REQUIRED)

arrjit_component(ArrjitTarget
  SOURCES
    Backend.cpp Builtins.cpp Capabilities.cpp CodeGenerator.cpp Half.cpp
    Legality.cpp Passes.cpp Scalarize.cpp Target.cpp
    CPU/CPU.cpp CPU/InlineMath.cpp CPU/Lanes.cpp CPU/Math.cpp CPU/ObjectFile.cpp
    CPU/Processor.cpp
    NVPTX/Libdevice.cpp NVPTX/NVPTX.cpp NVPTX/Rewrites.cpp
    NVPTX/TextRewrites.cpp
    OpenCL/Linked.cpp OpenCL/OpenCL.cpp
    OpenCLC/Expressions.cpp OpenCLC/OpenCLC.cpp OpenCLC/Operands.cpp
    OpenCLC/Printer.cpp
    SPIRV/Binary.cpp SPIRV/Join.cpp SPIRV/SPIRV.cpp SPIRV/Writer.cpp
    Link/ABI.cpp Link/Bitcode.cpp Link/Calls.cpp Link/ELF.cpp Link/Link.cpp
    Link/Math.cpp Link/PTX.cpp Link/Pointers.cpp Link/Prototype.cpp
  LINKS ArrjitPlan ArrjitLLVM SPIRV-Tools-link)
target_include_directories(ArrjitTarget PRIVATE .)
target_compile_options(ArrjitTarget PRIVATE ${ARRJIT_MLIR_FLAGS})
target_precompile_headers(ArrjitTarget PRIVATE
  <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h> <llvm/Target/TargetMachine.h>)

# See SPIRV/Writer.cpp.
execute_process(OUTPUT_VARIABLE symbols ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY
  COMMAND ${CMAKE_NM} -P ${LLVM_LIBRARY_DIR}/libLLVMSPIRVCodeGen.a)
if(NOT symbols MATCHES "SPIRVModuleAnalysis3MAIE B [0-9a-f]+ ([0-9a-f]+)")
  message(FATAL_ERROR "This LLVM's SPIR-V writer lacks the static state that "
    "lib/Target/SPIRV/Writer.cpp resets. If it now keeps none, remove that file.")
endif()
set_source_files_properties(SPIRV/Writer.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_DEFINITIONS ARRJIT_SPIRV_STATE_BYTES=0x${CMAKE_MATCH_1})
