// Where a kernel needs an element of an array value.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_USES_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_USES_H

#include "arrjit/Dialect/Kernel/IR/Kernel.h"

namespace arrjit::fusion {

struct OpenGroup;
using IndexSet = std::vector<unsigned>;

struct Use {
  OpenGroup *owner = nullptr;
  ExprList at;
  /// The indices bound at each depth of loops, outer ones included.
  std::vector<IndexSet> scopes;
  /// Nonzero if the element is needed only under some condition.
  unsigned branch = 0;
  bool underScan = false;

  bool operator==(const Use &) const = default;
};

/// How many times the uses would compute the value.
size_t countEvaluations(llvm::ArrayRef<Use> uses);

} // namespace arrjit::fusion

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_FUSION_USES_H
