// The layout of the record of a `kernel.report`.
//
// Every word is an int64 that only ever rises, by an atomic maximum. The first
// is a tag, which is greater for a lesser rank. Each value follows in pieces,
// with the tag above each piece. So the least rank wins all its words, and no
// thread waits for a lock.

#ifndef ARRJIT_DIALECT_KERNEL_IR_RECORD_H
#define ARRJIT_DIALECT_KERNEL_IR_RECORD_H

#include "arrjit/Symbolic/Expr.h"

namespace arrjit::kernel::record {

constexpr int64_t pieceBits = 22, piecesPerValue = 3;
/// The tag is this less the rank, which must be below it.
constexpr int64_t rankLimit = (int64_t{1} << (64 - pieceBits)) - 1;

/// The byte of a piece, the lowest first, of value `k`.
constexpr int64_t offsetOf(int64_t k, int64_t piece = 0) {
  return 8 * (1 + piecesPerValue * k + piece);
}

constexpr int64_t bytesFor(int64_t values) { return offsetOf(values); }

/// A value, from the words of its pieces.
inline Expr valueOf(std::span<const Expr> words) {
  Expr value = 0;
  for (size_t k = words.size(); k-- > 0;)
    value = Expr::get(
        ExprKind::Or,
        {Expr::get(ExprKind::Shl, {value, pieceBits}),
         Expr::get(ExprKind::And, {words[k], (int64_t{1} << pieceBits) - 1})});
  return value;
}

} // namespace arrjit::kernel::record

#endif // ARRJIT_DIALECT_KERNEL_IR_RECORD_H
