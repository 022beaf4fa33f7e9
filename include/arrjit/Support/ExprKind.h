// The leaves and operations of symbolic expressions: extents, strides, guards,
// launch sizes and arithmetic on Python scalars. The compiler folds them and
// the runtime evaluates them with the same code.

#ifndef ARRJIT_SUPPORT_EXPRKIND_H
#define ARRJIT_SUPPORT_EXPRKIND_H

#include <cstdint>
#include <optional>
#include <string_view>

namespace arrjit {

/// Every value is 64 untyped bits. The operations that start with F read and
/// write them as a double, comparisons give 0 or 1, and none can trap.
enum class ExprKind : uint8_t {
#define ARRJIT_EXPR_KIND(Name, spelling, immediates, operands) Name,
#include "arrjit/Support/ExprKinds.def"
};

struct ExprKindInfo {
  std::string_view spelling;
  unsigned immediates; ///< Leaves have these, and no operands.
  unsigned operands;
};

const ExprKindInfo &exprKindInfo(ExprKind op);
std::optional<ExprKind> parseExprKind(std::string_view spelling);

/// Applies an operation that is not a leaf. Unused operands are ignored.
int64_t applyOperation(ExprKind op, int64_t a, int64_t b, int64_t c);

/// The values of ExprKind::Overlap.
enum class Overlap : uint8_t { None, SameStart, Other };

} // namespace arrjit

#endif // ARRJIT_SUPPORT_EXPRKIND_H
