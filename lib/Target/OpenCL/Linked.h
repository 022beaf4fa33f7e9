// Rewrites of what only linked code has, and OpenCL lacks.

#ifndef ARRJIT_LIB_TARGET_OPENCL_LINKED_H
#define ARRJIT_LIB_TARGET_OPENCL_LINKED_H

namespace llvm {
class Module;
} // namespace llvm

namespace arrjit::target {

/// C has one kind of pointer. Moves those into tables to constant memory, and
/// those into arrays to global memory, or throws if one may be of two kinds.
void assignAddressSpaces(llvm::Module &module);

/// Computes on integers such as i24, which the C ABIs make of small structs, in
/// the next size up. Leaves alone a function in which that is not enough.
void widenOddIntegers(llvm::Module &module);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_OPENCL_LINKED_H
