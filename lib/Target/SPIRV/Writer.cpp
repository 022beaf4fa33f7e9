// LLVM 22's SPIR-V writer keeps its labels in a static object, keyed by
// address, and never clears them. Once an address is reused, a later module
// gets an earlier one's ids:
// https://github.com/llvm/llvm-project/issues/160613.
//
// The object's type is in no installed header. So the build reads its size from
// LLVM's archive, and this destroys it and puts back the bytes that it had when
// new. If the archive has no such object, the bug is fixed.

#include "SPIRV/Writer.h"

#include <array>

#ifdef ARRJIT_SPIRV_STATE_BYTES

using WriterState = std::array<char, ARRJIT_SPIRV_STATE_BYTES>;
extern WriterState writerState asm("_ZN4llvm19SPIRVModuleAnalysis3MAIE");
void destroy(WriterState *) asm("_ZN4llvm5SPIRV18ModuleAnalysisInfoD2Ev");

void arrjit::target::resetSPIRVWriter() {
  static const WriterState unused = writerState;
  destroy(&writerState);
  writerState = unused;
}

#else

void arrjit::target::resetSPIRVWriter() {}

#endif
