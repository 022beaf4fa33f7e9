// The operations of host expressions: extents, strides, guards, launch sizes
// and arithmetic on Python scalars. The compiler folds them and the runtime
// evaluates them with the same code.

#ifndef ARRJIT_SUPPORT_HOSTOP_H
#define ARRJIT_SUPPORT_HOSTOP_H

#include <cstdint>
#include <optional>
#include <string_view>

namespace arrjit {

/// Every value is 64 untyped bits. The operations that start with F read and
/// write them as a double, comparisons give 0 or 1, and none can trap.
enum class HostOp : uint8_t {
#define ARRJIT_HOST_OP(Name, spelling, immediates, operands) Name,
#include "arrjit/Support/HostOps.def"
};

struct HostOpInfo {
  std::string_view spelling;
  unsigned immediates; ///< Leaves have these, and no operands.
  unsigned operands;
};

const HostOpInfo &hostOpInfo(HostOp op);
std::optional<HostOp> parseHostOp(std::string_view spelling);

/// Applies an operation that is not a leaf. Unused operands are ignored.
int64_t applyHostOp(HostOp op, int64_t a, int64_t b, int64_t c);

/// The values of HostOp::Overlap.
enum class Overlap : uint8_t { None, SameStart, Other };

} // namespace arrjit

#endif // ARRJIT_SUPPORT_HOSTOP_H
