// Where paths meet, after a branch or at the top of a loop, the values of a
// variable become one. Join merges their structure in the same way for all
// code. A JoinPoint supplies the leaves and writes the ops, and is of two
// kinds.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_JOIN_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_JOIN_H

#include "Core/Context.h"
#include "Core/Scope.h"

namespace arrjit::frontend {

class JoinPoint;

using Action = std::function<void()>;

/// What holds a number or an array past a join point.
class Phi {
public:
  struct Widening {
    bool changed = false;
    /// Set if the value does not fit. It says why, of a variable.
    std::optional<std::string> conflict;
  };

  Phi() = default;
  Phi(const Phi &) = delete;
  Phi &operator=(const Phi &) = delete;
  virtual ~Phi() = default;

  /// Makes room for another value.
  virtual Widening add(const Value &value) = 0;
  /// Makes what holds it, and gives the value that stands for that.
  virtual Value declare() = 0;
  /// Supplies a value that was added, or null on a path that has none.
  virtual void setIncoming(const Value *value) = 0;
  /// Whether only the first value makes it as wide as it is.
  virtual bool isWidenedByFirst() const { return false; }
};

/// The form that a variable's values share: the one value that they all are, a
/// tuple of joins, an optional, or a phi.
class Join {
public:
  Join(JoinPoint &point, Value first)
      : point(&point), first(std::move(first)) {}

  /// Makes room for another value. Returns whether the form changed.
  bool add(const Value &value);
  /// Brings the first value out of the path that made it.
  void escape();
  /// Gives it a phi before a second value is seen, which spares a loop a round.
  void expectChange();

  /// Whether values have met that cannot become one, or that would need no
  /// optional but for the first.
  bool hasConflict() const;
  bool isWidenedByFirst() const;

  Value declare();
  void setIncoming(const Value *value);

private:
  bool isFixed() const { return !phi && items.empty() && !hasItems; }
  std::optional<Values> itemsOf(const Value &value);
  void addAlias(ObjectState &object);
  bool splitItems();
  bool mayBeOptional(const Value &value) const;
  void splitOptional();
  bool addToOptional(const Value &value);
  bool addToPhi(const Value &value);
  bool giveUp(std::string reason);

  JoinPoint *point;
  /// Unless the form is fixed, just an example.
  Value first;
  std::unique_ptr<Phi> phi;
  std::vector<Join> items;
  /// If its items are members: their keys, and the objects that it may be.
  Values keys;
  std::shared_ptr<Aliases> aliases;
  /// Those of the tuples that the items come from.
  std::vector<uint64_t> serials;
  bool hasItems = false;
  /// The items are then whether it is None and, once seen, what else it is.
  bool isSplitOptional = false;
  bool isNoneOnlyAtFirst = false;
  bool hasGivenUp = false;
};

using Joins = std::map<std::string, Join>;

Variables declareAll(Joins &joins);
void setAllIncoming(Joins &joins, const Variables &variables);

/// One branch or loop that only the run can decide. The paths of a branch are 0
/// and 1, and a loop's body is path 0.
class JoinPoint {
public:
  /// Of the kind that suits the code being written.
  static std::unique_ptr<JoinPoint> create(Context &c);

  explicit JoinPoint(Context &c) : c(c), firstObject(c.heap.objects.size()) {}
  JoinPoint(const JoinPoint &) = delete;
  JoinPoint &operator=(const JoinPoint &) = delete;
  virtual ~JoinPoint() = default;

  /// Writes more of a path. Returns false if a `raise` has ended it.
  virtual bool append(size_t path, const Action &action) = 0;

  virtual void beginBranch(const Value &condition) = 0;
  /// Joins the variables at the ends of the sides, and writes the op.
  Variables endBranch(const Variables &before, const Variables &ifTrue,
                      const Variables &ifFalse);

  virtual void beginWhile(const Value &entered) = 0;
  /// Gives the truth value of there being an iteration.
  virtual Value beginFor(const Slice &range) = 0;
  /// Starts the body afresh, and gives the variables at its top.
  virtual Variables beginBody(Joins &inputs) = 0;
  /// In the body of a `for`, the range's item.
  virtual Value counter() = 0;
  /// Returns whether what is not in variables needs another round. `again` is
  /// as below.
  virtual bool endBody(const Value & /*again*/) { return false; }
  /// If the body makes room in a list, but need not in a strip of iterations:
  /// how many those are.
  virtual std::optional<int64_t> stripLength() { return std::nullopt; }
  /// What a host expression in the body is during the first iteration.
  virtual Expr inFirstIteration(const Expr &expr) const { return expr; }
  /// Writes the op, and gives the variables after it. The body sets `outputs`
  /// and never reads them. `again` is false where it ends the loop.
  virtual Variables endLoop(Joins &inputs, Joins &outputs,
                            const Variables &before, const Variables &after,
                            const Value &again) = 0;

protected:
  friend class Join;

  /// Why a phi is wanted. See Join's add(), escape() and expectChange().
  enum class Need : uint8_t { Differs, Escapes, MayChange };

  /// Null if no phi holds such values.
  virtual std::unique_ptr<Phi> makePhi(const Value &first, const Value &second,
                                       Need need) = 0;
  /// Whether a value, which is no tuple, may be used beyond its own path.
  virtual bool outlastsPath(const Value &value) const = 0;
  /// Whether a phi that proves needless does no harm.
  virtual bool isCheapToCarry(const Value &value) const = 0;
  virtual Variables writeBranch(Joins &joins, const Variables &ifTrue,
                                const Variables &ifFalse) = 0;

  Context &c;
  /// Objects with a lower number are from before its paths.
  size_t firstObject;
  /// Whether each value has a path of its own, and none is from before.
  bool isBranch = false;
};

/// For element code, whose phis are the results and arguments of `scf` ops.
std::unique_ptr<JoinPoint> makeScalarJoinPoint(Context &c);
/// For whole-array steps, whose phis are host variables and references.
std::unique_ptr<JoinPoint> makeStepJoinPoint(Context &c);

const Value *findVariable(const Variables &variables, std::string_view name);

/// Says of a variable why two values of it cannot become one.
std::string describeMismatch(const Value &a, const Value &b);

/// Evaluates only the side that a truth value picks.
Value chooseValue(Context &c, const Value &condition,
                  const std::function<Value()> &ifTrue,
                  const std::function<Value()> &ifFalse);
Value selectValue(Context &c, const Scalar &condition, const Value &a,
                  const Value &b);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_JOIN_H
