// For decompositions that give each of a GPU's groups a tile in local memory.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_TILES_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_TILES_H

#include "Core/Context.h"

namespace arrjit::frontend {

using IndexBody = std::function<void(const Expr &)>;

/// One statement, whose element code `body` writes. Its indices run at once.
void forEachIndex(Context &c, const Expr &count, const IndexBody &body);
/// A loop in order, and a parallel one, whose steps `body` writes.
void forEachStep(Context &c, const Expr &count, const IndexBody &body);
void forEachTile(Context &c, const Expr &count, const IndexBody &body);
/// Local memory for the parallel loop that is being written, whose iterations
/// `threads` should share.
Buffer allocateTile(Context &c, int64_t bytes, int64_t threads,
                    const std::string &reason);

/// Numbers of one kind, side by side in a buffer.
struct Line {
  /// Of the element at `first`, or that many more after it.
  Address at(const Expr &first) const {
    return {buffer, first * scalarSize(kind)};
  }
  Address at(const Scalar &more, const Expr &first = 0) const {
    return {buffer,
            (first + Expr::operand(0)) * scalarSize(kind),
            false,
            {convert(more, ScalarKind::Int64)}};
  }

  Buffer buffer;
  ScalarKind kind;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_TILES_H
