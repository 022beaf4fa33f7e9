// How each platform's C passes structs and vectors, in the LLVM types that
// clang uses for them, so that a call also matches clang's bitcode.

#ifndef ARRJIT_LIB_TARGET_LINK_ABI_H
#define ARRJIT_LIB_TARGET_LINK_ABI_H

#include "llvm/IR/DataLayout.h"
#include "llvm/TargetParser/Triple.h"

namespace arrjit::target {

struct Passing {
  enum class Kind : uint8_t {
    Direct,
    /// As `pieces`, of which number k holds the bytes from 8 * k on.
    Pieces,
    /// As a `byval` pointer.
    OnStack,
    /// As a pointer to a copy; for a result, an `sret` pointer.
    ByReference,
    Unsupported,
  };

  Kind kind = Kind::Direct;
  llvm::SmallVector<llvm::Type *, 2> pieces;
  /// Where pieces that miss their registers start on the stack, if that is
  /// not up to their type.
  unsigned stackAlignment = 0;

  /// Whether both put a value's bytes in the same registers or memory.
  bool isLike(const Passing &other) const;
};

/// How the result, which is the first of `types`, and each parameter go.
std::vector<Passing> classify(const llvm::Triple &triple,
                              const llvm::DataLayout &layout,
                              llvm::ArrayRef<llvm::Type *> types);

/// A number within a type. A vector's are its lanes.
struct Member {
  llvm::Type *type;
  uint64_t offset;
  /// Whether it is a lane of one of OpenCL's host types, which are unions.
  bool isInUnion = false;

  bool operator==(const Member &other) const {
    return type == other.type && offset == other.offset;
  }
};

/// `withHidden` adds the fourth lane that `cl_float3` and its kin have in C.
llvm::SmallVector<Member> membersOf(llvm::Type *type,
                                    const llvm::DataLayout &layout,
                                    bool withHidden = false);

/// The struct that CUDA's headers give the name of this vector.
llvm::Type *cudaStructFor(llvm::Type *vector, const llvm::DataLayout &layout);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_LINK_ABI_H
