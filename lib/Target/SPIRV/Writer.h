#ifndef ARRJIT_LIB_TARGET_SPIRV_WRITER_H
#define ARRJIT_LIB_TARGET_SPIRV_WRITER_H

namespace arrjit::target {

/// Makes LLVM's SPIR-V writer forget the modules that it has written.
void resetSPIRVWriter();

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_SPIRV_WRITER_H
