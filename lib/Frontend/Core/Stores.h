// Questions about the ops that have been written so far.

#ifndef ARRJIT_LIB_FRONTEND_CORE_STORES_H
#define ARRJIT_LIB_FRONTEND_CORE_STORES_H

#include "Builder.h"

#include "arrjit/Support/Error.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit::frontend {

class Context;

/// Where the ops come from that may store into a buffer, by any view of it and
/// on any path.
std::vector<SourceLocation> storesInto(const Buffer &buffer);

/// Marks the end of the current steps, for findStoreAfterPoints().
void markPoint(Builder &builder, size_t number);
/// A store that may reach, after a marked point, the memory that `bufferAt`
/// gives for it. Removes the marks.
std::optional<SourceLocation>
findStoreAfterPoints(Builder &builder, ShapeEnvironment &env,
                     const std::function<Buffer(size_t)> &bufferAt);

/// For a component array that the current steps have read from memory, whether
/// no step since may have stored there.
bool isUnchanged(const ComponentArray &read);

/// The element (i0, i1...) of an integer array, if that is the low bits of a
/// polynomial in the indices and the host's values, as for `2 * arange(n) + 1`.
std::optional<Expr> formulaOf(const ComponentArray &component);

/// Whether the program so far stores into one of the caller's arrays.
bool storesIntoArguments(const Context &c);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_STORES_H
