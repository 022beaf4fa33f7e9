// The types of numbers, wherever they live, and conversions between them.

#ifndef ARRJIT_LIB_FRONTEND_CORE_NUMBERS_H
#define ARRJIT_LIB_FRONTEND_CORE_NUMBERS_H

#include "Context.h"

namespace arrjit::frontend {

/// The element type of a Host, Array, Element or Place.
std::optional<Type> typeOf(const Value &value);

/// A list as an array, and in element code a whole array as a local one.
/// Throws if the value holds no numbers; `user` is who needs them.
Value toOperand(Context &c, const Value &value, std::string_view user);
/// The shape of any of those.
Exprs shapeOf(const Value &value);
/// Whether it is one number or record, and not an array of them.
bool isSingle(const Value &value);
/// Whether it is a Python scalar.
bool isWeak(const Value &value);
/// Marks a single bool, int64 or default float as a Python scalar.
Value weaken(Value value);
/// The same, or the reverse.
Value withWeakness(Value value, bool weak);
/// A Python integer that a kernel computed comes to the host if `dtype` is of
/// other integers, since only the host checks whether it fits.
Value readyToMeet(Context &c, const Value &value, const DType &dtype);

/// numpy.result_type. Python scalars alone stay weak, and a vector makes the
/// result a vector. Other records must be equal.
Type resultType(Context &c, const std::vector<Type> &types);
/// The dtype of an array that is made of this type.
DType strengthen(Context &c, const Type &type);

/// Raises NumPy's error for an output that a same_kind cast does not reach.
void requireSameKind(Context &c, const Value &result, const DType &output,
                     std::string_view operation);
/// numpy.can_cast, for a rule such as 'safe'. None is 'same_kind'.
bool canCast(Context &c, const DType &from, const DType &to, const Value &rule);
/// Raises NumPy's error where that is false.
void requireCast(Context &c, const DType &from, const DType &to,
                 const Value &rule);
/// Raises an error if element code cannot hold this many scalars.
void requireLocalSize(Context &c, const DType &dtype,
                      const std::vector<int64_t> &shape);

/// NumPy's cast. Floats saturate as they become integers, and NaN gives 0.
Scalar cast(const Scalar &a, ScalarKind kind);
/// In element code, a Host or Element as an Element of its own type.
Element toElement(Context &c, const Value &value);
/// The same, converted to `dtype` as an assignment would.
Element toElement(Context &c, const Value &value, const DType &dtype);

/// Repeats an element to fill a local array.
Element broadcastLocal(Context &c, const Element &element,
                       const std::vector<int64_t> &shape);
/// In element code, Python's truth of a number.
Scalar toCondition(Context &c, const Value &value);
/// `astype`, for any operand. On a vector, a scalar `dtype` is for each lane.
Value castTo(Context &c, const Value &value, const DType &dtype);
/// A new `result` in the order that a copy of `model` would have in memory.
Value laidOutLike(Context &c, const Value &result, const Value &model);

/// A NumPy scalar of `kind`, if the host can convert to it. A Python integer
/// must fit.
std::optional<Host> castHost(Context &c, const Host &host, ScalarKind kind);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_NUMBERS_H
