// Where the paths of element code meet, the values of a variable become one.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_JOIN_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_JOIN_H

#include "Core/Unions.h"

namespace arrjit::frontend {

/// The form that several values share, and the scalars that carry it.
class Join {
public:
  explicit Join(Value first) : fixed(std::move(first)) {}

  /// Makes room for another value. Returns whether the form changed.
  bool add(Context &c, const Value &value);
  /// Carries any numbers in scalars, even if they are the same so far. With
  /// `hostsToo` false, those that the host knows stay as they are.
  void open(Context &c, bool hostsToo);

  /// Appends the scalars of `value`, or unused ones for null.
  void flatten(Context &c, const Value *value, Scalars &scalars) const;
  /// The inverse, which calls `next` for each scalar.
  Value rebuild(const std::function<Scalar(ScalarKind)> &next) const;

private:
  enum class Form : uint8_t { Fixed, Numbers, Items };

  bool addNumbers(Context &c, const Value &value);
  bool giveUp(std::string reason);
  std::vector<ScalarKind> kindsOf(const Type &part) const;

  Form form = Form::Fixed;
  /// In the other forms, an example for messages.
  Value fixed;
  UnionType type;
  std::vector<int64_t> shape;
  std::vector<Join> items;
};

/// Says of a variable why two values of it cannot become one.
std::string describeMismatch(const Value &a, const Value &b);

/// Evaluates only the side that the condition picks.
Value chooseValue(Context &c, const Scalar &condition,
                  const std::function<Value()> &ifTrue,
                  const std::function<Value()> &ifFalse);
Value selectValue(Context &c, const Scalar &condition, const Value &a,
                  const Value &b);

/// Appends code that runs only for some elements.
void appendConditional(Context &c, Region &region,
                       const std::function<void()> &emit);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_JOIN_H
