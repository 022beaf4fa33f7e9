// The layout of the record of a `kernel.report`.
//
// Every word only ever rises, by an atomic maximum. The first is a tag, which
// is greater for a lesser rank. Each value follows in pieces, with the tag
// above each piece. So the least rank wins all its words, and no thread waits
// for a lock.

#ifndef ARRJIT_DIALECT_KERNEL_IR_RECORD_H
#define ARRJIT_DIALECT_KERNEL_IR_RECORD_H

#include "arrjit/Support/TargetInfo.h"
#include "arrjit/Symbolic/Expr.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace arrjit::kernel {

struct RecordLayout {
  /// Words are as wide as the target's atomics.
  explicit RecordLayout(const TargetInfo &target)
      : wordBits(target.isGPU() && !target.hasAtomics64 ? 32 : 64),
        pieceBits(wordBits == 64 ? 22 : 4) {}

  int64_t pieces() const { return (64 + pieceBits - 1) / pieceBits; }
  int64_t pieceMask() const { return (int64_t{1} << pieceBits) - 1; }
  /// The tag is this less the rank, which must be below it.
  int64_t rankLimit() const {
    return (int64_t{1} << (wordBits - pieceBits)) - 1;
  }
  /// The first byte of value `k`, whose lowest piece comes first.
  int64_t offsetOf(int64_t k) const { return 8 + k * pieces() * wordBits / 8; }

  /// Value `k`, if `fetch` gives the 8 bytes at an offset.
  Expr valueOf(int64_t k, llvm::function_ref<Expr(int64_t)> fetch) const {
    Expr value = 0;
    int64_t shift = 0;
    for (int64_t offset = offsetOf(k); offset < offsetOf(k + 1); offset += 8) {
      Expr words = fetch(offset);
      for (int64_t bit = 0; bit < 64; bit += wordBits, shift += pieceBits) {
        Expr piece =
            Expr::get(ExprKind::And,
                      {Expr::get(ExprKind::Shr, {words, bit}), pieceMask()});
        value = Expr::get(ExprKind::Or,
                          {value, Expr::get(ExprKind::Shl, {piece, shift})});
      }
    }
    return value;
  }

  int64_t wordBits, pieceBits;
};

} // namespace arrjit::kernel

#endif // ARRJIT_DIALECT_KERNEL_IR_RECORD_H
