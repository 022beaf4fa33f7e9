// The back ends: from an LLVM module of kernels to code that a driver loads.
//
// Kernels are the module's defined functions with the attribute
// "arrjit-kernel", whose value is the group size on a GPU. Global memory is
// address space 1 there, and a group's local memory is a global variable in
// address space 3. Thread ids, barriers and shuffles are already the target's
// own. Other functions are these declarations, which the back end defines or
// renames:
//
//   arrjit.math.<name>.<type>  libm's function <name>, or half_to_float (from
//                              i16) or float_to_half (to i16). <type> is such
//                              as f32 or v16f64; vectors may have any length.
//   arrjit.extern.<name>       A C function that the host links.
//   arrjit.call.<name>.<any>   Calls one by the C ABI: see below.
//   arrjit.lanes.<any>(ptr function, mask, vectors...)   Calls either for each
//                              enabled lane, and gives the results.
//
// An arrjit.call function has the attribute "arrjit-prototype", which lists the
// result and the parameters with "; " between them. Each is an LLVM type, which
// `signext` or `zeroext` may precede; or `in`, `out` or `inout` and the type
// that is pointed at; or `array`; or `context` and a name. The function takes
// every number within the values and what is read, and then a pointer for each
// array. It gives every number within the result and then what is written, in a
// struct if there are several.
//
// - `bare` and a name such as float4 precede a vector that has that name in
//   OpenCL C, but may be CUDA's struct of the same name.
// - A struct's last member may be `[0 x <N x i8>]`, which aligns it to N bytes.
//   `{[0 x i8], <N x T>}` is a union of OpenCL's headers, such as cl_float4.
// - ` *` and a name follow the type of a pointer that may in truth be an
//   array's. With an item `guarded`, the CPU keeps such an element in guarded
//   memory, unless bitcode shows that the function stays within it.
// - An item `long` says that C's `long` was taken to have 64 bits.

#ifndef ARRJIT_TARGET_TARGET_H
#define ARRJIT_TARGET_TARGET_H

#include "arrjit/Plan/Plan.h"
#include "arrjit/Support/Options.h"
#include "arrjit/Target/Capabilities.h"

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace arrjit {

enum class CodeForm : uint8_t {
  Loadable, ///< An object file, a SPIR-V module, or PTX or OpenCL C.
  LLVM,     ///< The optimised IR, as text.
  Assembly, ///< Assembly, PTX, OpenCL C or disassembled SPIR-V.
};

struct Code {
  std::string bytes;
  std::vector<plan::Import> imports;
};

namespace target {
/// Registers the targets, and makes LLVM's fatal errors throw. Any thread may
/// call it, any number of times.
void initializeLLVM();
} // namespace target

/// Consumes `module`, which has no triple or data layout yet. Throws Error
/// instead of letting LLVM see what it cannot compile. Calls may overlap, if
/// their modules have contexts of their own. Each of the pieces that are to be
/// joined needs another number.
Code generateCode(llvm::Module &module, const TargetInfo &target,
                  const CompileOptions &options, CodeForm form,
                  unsigned piece = 0);

/// Adds another entry's module to one that has yet to go through
/// generateCode(). The names of its kernels get `prefix`.
void mergeKernels(llvm::Module &module, std::unique_ptr<llvm::Module> added,
                  const std::string &prefix);

/// Whether joinCode() takes more than one piece for this target.
bool canJoinCode(const TargetInfo &target);
/// Makes one module of loadable pieces. None may use another's symbols, and
/// only one may call external functions.
Code joinCode(std::vector<Code> pieces, const TargetInfo &target);

} // namespace arrjit

#endif // ARRJIT_TARGET_TARGET_H
