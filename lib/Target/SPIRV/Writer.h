#ifndef ARRJIT_LIB_TARGET_SPIRV_WRITER_H
#define ARRJIT_LIB_TARGET_SPIRV_WRITER_H

#include <mutex>

namespace arrjit::target {

/// Waits until no other thread uses LLVM's SPIR-V writer, and makes it forget
/// the modules that it has written.
std::unique_lock<std::mutex> takeSPIRVWriter();

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_SPIRV_WRITER_H
