// Numbers whose type depends on the path that was taken, such as a Python 0 on
// one and a float32 on another.
//
// Such a Value is an ordinary number, of a type that holds every path's value,
// with a tagged union attached. Arithmetic works case by case, in each path's
// own type. Whatever needs one dtype, as a store or a result does, takes the
// ordinary number. What goes unused of either is removed as dead code.

#ifndef ARRJIT_LIB_FRONTEND_CORE_UNIONS_H
#define ARRJIT_LIB_FRONTEND_CORE_UNIONS_H

#include "Context.h"

namespace arrjit::limits {
/// Past this many values, a Python number is taken to have any.
constexpr size_t candidates = 16;
} // namespace arrjit::limits

namespace arrjit::frontend {

struct Case {
  /// A Python bool. That of exactly one case holds.
  Value condition;
  /// Anything, where the condition does not hold.
  Value number;
  /// The values that a Python number, or what was computed from one, may have.
  /// None if they are not known.
  std::vector<Host> candidates;
};

using Cases = std::vector<Case>;

/// With one case, it only records the candidates.
struct Union {
  Cases cases;
  /// For an array, its elements when the cases were made.
  ComponentArray component;
};

/// Whether it has several cases.
bool isUnion(const Value &value);
/// The same, or for a tuple whether an item has.
bool holdsUnion(const Value &value);
/// Any other number is its own one case.
Cases casesOf(const Value &value);
/// Replaces the number, and each condition and number of its cases.
Value mapParts(const Value &value,
               const std::function<Value(const Value &)> &replace);

/// Joins cases whose conditions exclude each other.
Value unite(Context &c, const Cases &cases);
/// `a if condition else b` for numbers that have both been computed.
Value chooseNumber(Context &c, const Value &condition, const Value &a,
                   const Value &b);
/// Drops the cases that are of no type of `model`'s, in tuples too.
Value narrowedTo(Context &c, const Value &value, const Value &model);

using Operation = std::function<Value(const Values &)>;

/// Runs `operation` for each combination of the operands' cases. Its errors
/// count only for the combination that holds.
Value forEachCase(Context &c, const Values &operands,
                  const Operation &operation);
/// The same for an operator, by its ufunc's name, on at least one union. Where
/// the ordinary numbers give every case's value, it costs just the operator.
Value applyToCases(Context &c, std::string_view name, const Value &a,
                   const Value &b, const Operation &operation);
/// The same for any operation on arrays, which runs on the ordinary values too.
/// Its result has cases if their types differ.
Value keepCases(Context &c, const Values &operands, const Operation &operation);
/// An array of a list's items, with a case for each type that it may have.
Value arrayOfCases(Context &c, const Value &list);
/// Fails the call on the paths whose type is not the ordinary one's.
void requireOneType(Context &c, const Value &value);
/// The same for an array that is about to be stored into, which ends its cases.
void endCases(Context &c, Storage &storage);
/// Converts each case as a store would.
Value convertCases(Context &c, const Value &value, const DType &dtype);
/// The cases whose integers the ordinary number may not hold.
Cases inexactCases(Context &c, const Value &value);
/// The ordinary number. No type holds both floats and all int64s, so this
/// fails the call for an integer that it would change.
Value settled(Context &c, const Value &value);

/// The type of a variable where paths meet, and the parts that carry it.
class UnionType {
public:
  /// Host variables from `firstInner` on do not outlast their paths.
  explicit UnionType(unsigned firstInner = -1U) : firstInner(firstInner) {}

  /// Makes room for another value. Returns whether anything changed.
  bool add(Context &c, const Value &value);
  /// Whether some path has given it this value's type.
  bool includes(Context &c, const Value &number) const;
  /// Whether a Python number has made it wider than NumPy's promotion.
  bool isWidened(Context &c) const;

  /// The type of each part. The first is that of the ordinary number.
  std::vector<Type> partTypes() const;
  /// The parts of a value that was added, each still to be converted by
  /// toPart(). One that its path does not use is missing.
  std::vector<std::optional<Value>> split(Context &c, const Value &value) const;
  Value assemble(const Values &parts) const;

private:
  friend Value unite(Context &c, const Cases &cases);

  struct Member {
    Type type;
    std::vector<Host> candidates;
    /// Whether it has a value that the candidates lack.
    bool isOpen = false;
    /// How many values have brought new ones.
    unsigned growths = 0;
  };

  /// Gives the position of its member, and whether anything changed.
  std::pair<size_t, bool> add(Context &c, const Case &each);
  bool admit(Member &member, const std::vector<Host> &candidates) const;
  Type promotion(Context &c) const;
  Type holdingType(Context &c) const;
  std::optional<size_t> find(Context &c, const Case &each) const;
  bool hasOwnPart(const Member &member) const;

  unsigned firstInner;
  std::vector<Member> members;
  Type common;
  /// Vectors, records and local arrays just take their promotion.
  bool isComposite = false;
};

/// Whether there are candidates, and `kind` has the exact value of each.
bool areHeld(Context &c, const std::vector<Host> &candidates, ScalarKind kind);
/// Converts a number to the type of a part, which is known to hold it.
Value toPart(Context &c, Value number, const Type &type);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_UNIONS_H
