// Interned element types, which a warm call compares by address.

#ifndef ARRJIT_RUNTIME_TYPES_H
#define ARRJIT_RUNTIME_TYPES_H

#include "arrjit/Support/DType.h"
#include "arrjit/arrjit.h"

struct arrjit_dtype {
  arrjit::DType type;
  int64_t size;
  std::string text;
  std::string name;
  std::vector<arrjit_field> fields;
};

namespace arrjit::runtime {

/// The result is never freed.
const arrjit_dtype *intern(const DType &type);
const arrjit_dtype *intern(ScalarKind kind);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_TYPES_H
