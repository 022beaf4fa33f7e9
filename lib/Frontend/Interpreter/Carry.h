// Where the paths of an array function meet, the values of a variable become
// one. Join.h does the same for element code.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_CARRY_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_CARRY_H

#include "Core/Unions.h"

#include <map>

namespace arrjit::frontend {

/// A phi joins one host value of a variable: a number, an extent, a stride or
/// an address.
struct Phi {
  enum class Role : uint8_t {
    Number,
    /// An extent or a span. A guard may show that two are equal.
    Size,
    /// A stride or an offset, likewise, whose alignment is worth keeping.
    Bytes,
    /// Only the low bits count, and they keep their alignment to the first's.
    Address,
  };

  Role role = Role::Number;
  /// On each path so far.
  Exprs seen;
  bool varies = false;
  /// If it varies, it is `base + step * variable`.
  Expr base, variable;
  int64_t step = 1;
};

class JoinPoint;

/// The form that several values share. Python's and NumPy's scalars are carried
/// by value, on the host if it has them all. Arrays are carried by reference.
class CarriedValue {
public:
  explicit CarriedValue(Value first) : fixed(std::move(first)) {}

  /// Makes room for another value. Returns whether the form changed.
  bool add(JoinPoint &joinPoint, const Value &value);
  /// Carries it even if it has had only one value.
  void open(JoinPoint &joinPoint);
  /// Carries any host number in variables, as a loop is likely to change it.
  void expectChange(JoinPoint &joinPoint);
  /// Whether a loop's first iteration is best peeled: the value cannot be
  /// carried, or is a number that only that iteration would have in another
  /// type.
  bool needsPeeling(Context &c) const;

  /// Makes its variables and memory, and gives the value that stands for them.
  Value declare(JoinPoint &joinPoint);
  /// Adds what sets them to `value`.
  void setIncoming(JoinPoint &joinPoint, const Value &value) const;

private:
  enum class Form : uint8_t { Fixed, Number, Array, Items };

  /// One number, or one part of a union.
  struct Part {
    Type type;
    /// None if it is on the device.
    std::vector<Phi> phis;
    std::optional<Array> home;
  };

  bool giveUp(std::string reason);
  bool addNumber(JoinPoint &joinPoint, const Value &value);
  bool addArray(JoinPoint &joinPoint, const Array &array);
  static Value declare(JoinPoint &joinPoint, Part &part);
  static void setIncoming(JoinPoint &joinPoint, const Part &part,
                          const std::optional<Value> &number);
  Array declareArray(JoinPoint &joinPoint);

  Form form = Form::Fixed;
  /// In the other forms, an example for messages.
  Value fixed;
  UnionType type;
  /// The numbers so far, which are converted again if the type widens.
  Values numbers;
  std::vector<Part> parts;
  bool isExpectedToChange = false;
  std::vector<Phi> phis;
  std::vector<CarriedValue> items;
  /// The arrays' memory, if they all have the same.
  Buffer shared;
  bool readOnly = false;
  OrderIs orderIs = OrderIs::Known;
  /// For each axis, whether its stride has always been the whole of the next
  /// axis. That decides whether a reshape is a view.
  std::vector<bool> nested;
  /// What declare() gave.
  std::optional<Array> home;
};

/// The variables that one loop or branch carries.
class JoinPoint {
public:
  explicit JoinPoint(Context &c) : c(c), firstInner(c.variableCount()) {}

  /// Returns whether any form changed. A name that is not carried is ignored.
  bool add(const std::map<std::string, Value, std::less<>> &values);
  /// Starts afresh, with no variables declared.
  void forget() { declared.clear(); }
  /// Writes the numbers that live on the device, and gives the rest.
  Assignment
  setIncoming(const std::map<std::string, Value, std::less<>> &values);

  std::map<std::string, CarriedValue> carried;
  /// For a branch, the condition under which the first path is taken.
  std::optional<Expr> condition;

private:
  friend class CarriedValue;

  bool isOuter(const Expr &expr) const;
  bool add(Phi &phi, const Expr &value);
  Expr declare(Phi &phi);
  void setIncoming(const Phi &phi, const Expr &value);

  Context &c;
  /// Variables from this number on are set on the paths, and end with them.
  unsigned firstInner;
  /// Phis that have been equal on every path share a variable.
  std::vector<Phi> declared;
  /// What the path being added has given each of those variables.
  std::unordered_map<Expr, Expr> given;
  Assignment assignment;
  std::vector<std::pair<Array, Array>> stores;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_CARRY_H
