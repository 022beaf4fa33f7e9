// What the whole-array built-ins share.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_COMMON_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_COMMON_H

#include "Core/Arrays.h"
#include "Core/Builtin.h"
#include "Core/Numbers.h"

namespace arrjit::frontend {

using Axes = std::vector<unsigned>;

Section viewSection();
Section reshapeSection();
Section makingSection();
Section joiningSection();
Section shiftSection();
Section reductionSection();
Section productSection();
Section gatherSection();
Section searchSection();
Section statisticsSection();
Section randomSection();
Section linearAlgebraSection();
Section fourierSection();
Section sortingSection();
Section decompositionSection();
Section compositeSection();
Section polynomialSection();
Section applyingSection();
Section applyingOps();
Section strideSection();
Section sciPySection();

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

/// Counts a negative axis from the end, or raises AxisError.
unsigned toAxis(Context &c, const Value &value, size_t rank);
/// One axis or several, in the order given. None is all of them.
Axes toAxes(Context &c, const Value &value, size_t rank);
Exprs toShape(Context &c, const Value &value);
/// A diagonal's number, which is small enough to negate and add to an index.
Expr toOffset(Context &c, const Value &value);
/// A 1-D array of numbers.
Array toLine(Context &c, const Call &call, const std::string &parameter);
/// One of `choices`.
std::string toChoice(Context &c, const Call &call, std::string_view parameter,
                     const std::vector<std::string> &choices);
/// Whether einsum's `optimize` is true, or names a method or a path.
bool optimizes(Context &c, const Call &call);
/// The `dtype` argument, if there is one.
DType dtypeOr(Context &c, const Call &call, const DType &fallback);
/// An array and its `axis` argument. With None, the array is flattened.
std::pair<Array, unsigned> alongAxis(Context &c, const Array &array,
                                     const Value &axis);
/// Raises NumPy's error for a result of too many axes.
void checkRank(Context &c, size_t rank);
/// Raises NumPy's error if the product of the extents passes an int64.
void checkSize(Context &c, const Exprs &extents);
/// Fails with a TypeError unless the parameter's numbers are of a category up
/// to `highest`.
Array toArrayUpTo(Context &c, const Call &call, const std::string &parameter,
                  Category highest);
/// Fails with a TypeError if `array` holds records or vectors.
ScalarKind numberKind(Context &c, const Call &call, const Array &array);

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

// These are select, min and max, decided now if a guard can.
Expr selectNow(Context &c, const Expr &condition, const Expr &a, const Expr &b);
Expr minNow(Context &c, const Expr &a, const Expr &b);
Expr maxNow(Context &c, const Expr &a, const Expr &b);

/// The position in C order of `indices`, and back.
Expr linearIndex(std::span<const Expr> indices, std::span<const Expr> shape);
Exprs splitIndex(const Expr &linear, std::span<const Expr> shape);
/// The narrower of int32 and int64 that holds `count`.
ScalarKind counterKind(Context &c, const Expr &count);

/// `items` with those from `at` to `at + count` replaced.
Exprs splice(Exprs items, size_t at, size_t count, const Exprs &with = {});
Exprs without(const Exprs &items, const Axes &axes);
/// The product of the extents of some axes.
Expr sizeAlong(const Exprs &shape, const Axes &axes);
Axes axisRange(size_t first, size_t count);
/// The axes below `rank` that are not among `axes`.
Axes otherAxes(const Axes &axes, size_t rank);

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

/// A view in which `axis` has a new extent, and is read at `index`.
Array remapAxis(const Array &array, unsigned axis, const Expr &extent,
                const Expr &index);
Array sliceAxis(const Array &array, unsigned axis, const Expr &start,
                const Expr &extent);
/// Drops `axis` by fixing its index.
Array fixAxis(const Array &array, unsigned axis, const Expr &index);
/// A view of `shape` whose axis `axes[k]` is axis k of the array. It repeats
/// the array along any other.
Array placeAxes(const Array &array, const Exprs &shape, const Axes &axes);
/// Axis k of the view is axis `order[k]` of the array.
Array permute(const Array &array, const Axes &order);
/// Adds axes of extent 1, at these positions of the result.
Array insertAxes(const Array &array, const Axes &axes);
/// Adds leading axes of extent 1 up to `rank`.
Array atLeast(const Array &array, size_t rank);
/// What lies at these strides from the first element of an array in memory.
Array overMemoryOf(const Array &array, const Exprs &shape,
                   const Exprs &strides);
/// The same elements in C order, as a view whatever the layout.
Array reshaped(const Array &array, const Exprs &shape);
Array flattened(const Array &array);
/// Whether NumPy would call the array C-contiguous.
Expr contiguity(Context &c, const Array &array);
/// Whether it is contiguous in Fortran's order, and not in C's.
bool isOnlyFortran(Context &c, const Array &array);
/// The array if it is, or else a copy that is.
Array contiguous(Context &c, const Array &array);

//===----------------------------------------------------------------------===//
// New arrays
//===----------------------------------------------------------------------===//

/// Calls a built-in that gives an array.
Array compute(Context &c, std::string_view builtin, Values arguments,
              Keywords keywords = {});
Array filled(Context &c, const Exprs &shape, const Value &value,
             const DType &dtype);
/// The array whose element (i0, i1...) is `value`.
Array fromIndices(Context &c, const Exprs &shape, const Expr &value,
                  ScalarKind kind = ScalarKind::Int64);
/// At each index, the first of `arrays` whose condition holds, or the last.
/// They have one shape and dtype, and may be out of range where not chosen.
Array choose(Context &c, const Exprs &conditions,
             const std::vector<Array> &arrays);
/// Memory for element code to fill.
Array uninitialized(Context &c, const DType &dtype, const Exprs &shape,
                    const std::string &reason);
/// Gives `array`, but raises `message` when the program runs if an element of
/// `wrong`, which has the same shape, is true.
Array checked(Context &c, const Array &array, const Array &wrong,
              const Message &message);
Array zeroUnless(Context &c, const Expr &condition, const Array &array);
/// The complex conjugate, of any type.
Array conjugated(Context &c, const Array &array);
/// numpy.array of a tuple or list.
Array fromList(Context &c, const Value &list,
               const std::optional<DType> &wanted);
/// `abs(array) ** 2`, with no square root.
Array squaredMagnitude(Context &c, const Array &array);
/// Marks a new array of rank 0 as a NumPy scalar.
Array scalarIfRankZero(Array array);

//===----------------------------------------------------------------------===//
// Types and values
//===----------------------------------------------------------------------===//

/// float32 for a 16-bit float; any other kind is its own.
ScalarKind widened(ScalarKind kind);
DType commonDType(Context &c, const std::vector<Array> &arrays);
Element selectElement(const Scalar &condition, Element a, const Element &b);
Value integer(const Expr &value);
/// Has a row give a named tuple, where it gives a tuple.
decltype(Builtin::run) withFields(decltype(Builtin::run) run,
                                  std::string_view fields);
/// Makes a uint64 of a Python integer that is no int64, as NumPy does.
Value unsignedIfBig(Context &c, const Value &value);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_COMMON_H
