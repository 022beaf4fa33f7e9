// Finished SPIR-V modules, handled by SPIRV-Tools.

#ifndef ARRJIT_LIB_TARGET_SPIRV_BINARY_H
#define ARRJIT_LIB_TARGET_SPIRV_BINARY_H

#include <string>

namespace arrjit::target {

/// Why a module is not valid for OpenCL 1.2, or nothing if it is.
std::string findSPIRVProblems(const std::string &bytes);
/// The module must be valid.
std::string disassembleSPIRV(const std::string &bytes);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_SPIRV_BINARY_H
