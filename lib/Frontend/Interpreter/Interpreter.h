// Walks the syntax tree with Values in place of data. What is known now decides
// the path through the program, and the rest is emitted as ops.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_INTERPRETER_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_INTERPRETER_H

#include "Core/Context.h"
#include "Core/Scope.h"
#include "Liveness.h"

#include <map>

namespace arrjit::frontend {

/// A function's state of control is kept among its variables, under these
/// names, so that it is joined like the rest.
namespace flow {
/// Truth values: whether a `continue`, `break` or `return` has run; whether
/// one of the last two has; whether the last has.
constexpr const char *skipping = "<skipping>";
constexpr const char *leaving = "<leaving>";
constexpr const char *returned = "<returned>";
constexpr const char *result = "<result>";
/// Present if some path to here has passed a `break`, or a `continue`.
constexpr const char *mayBreak = "<break>";
constexpr const char *mayContinue = "<continue>";
/// Present if some path has stored into the function's copy of an element.
constexpr const char *changedCopy = "<changed copy>";
/// Whether an array function's loop makes another iteration.
constexpr const char *again = "<again>";

/// Names the truth value that says whether a variable has been assigned. With
/// none, it has been.
inline std::string assigned(const std::string &name) {
  return "<assigned> " + name;
}
inline bool isFlow(const std::string &name) { return name.starts_with("<"); }
} // namespace flow

/// A constant loop of up to this many iterations is unrolled, so that they fuse
/// and the indices of local arrays stay constant...
constexpr int64_t longestUnrolled = 16;
/// ...as long as the nest makes no more copies of a statement than this.
constexpr int64_t mostCopies = 256;

/// Thrown by a `raise` that a path of an array function is sure to reach, so
/// that not even its callers go on. takePath() catches it.
struct PathEnded {};

/// Readies the variables at the ends of a branch's two sides to be joined. It
/// drops those of a side that has returned, and flags those that one may lack.
void alignVariables(Variables &a, Variables &b);
bool hasReturned(const Variables &variables);

/// What a parameter's annotation asks for.
struct Annotation {
  struct Axis {
    std::optional<int64_t> extent;
    bool contiguous = false;
  };

  /// Empty for `array`, which is any array.
  std::optional<Type> type;
  bool isArray = false;
  std::vector<Axis> axes;
};

class Interpreter final : public Context {
public:
  Interpreter(Builder &builder, ShapeEnvironment &env,
              const CompileOptions &options);

  void execute(std::span<const ast::Statement *const> block);
  Value evaluate(const ast::Expression &expression);
  Value lookup(const std::string &name);
  Value invoke(const Value &callee, Arguments arguments) override;
  Value itemAt(const Value &object, const Value &index) override;
  Value chooseSteps(const Expr &condition, const std::function<Value()> &ifTrue,
                    const std::function<Value()> &ifFalse) override;
  Values drain(const Iterator &iterator) override;

  /// Gives nothing for an annotation that is not a type of the language.
  std::optional<Annotation> readAnnotation(const ast::Expression *expression);

private:
  using Action = std::function<void()>;

  // Expressions.cpp
  /// Like evaluate(), but leaves a single element in memory unread.
  Value reference(const ast::Expression &expression);
  /// Keeps `earlier` up to date with the stores of a function that this calls.
  Value evaluateAfter(Value &earlier, const ast::Expression &expression);
  Values evaluateAll(const ast::Expressions &expressions);
  /// The truth of a value. Outside element code, the host has it.
  Value decide(const Value &value);
  Value choose(const Value &condition, const std::function<Value()> &ifTrue,
               const std::function<Value()> &ifFalse);
  Value compareFrom(const ast::Compare &chain, size_t link, const Value &left);
  /// Appends to `results` what a clause makes of these items.
  void comprehend(const ast::Comprehension &list, size_t clause,
                  const Values &items, Values &results);
  Value define(const ast::Function &function);
  void countStep();

  Value visit(const ast::Name &name);
  Value visit(const ast::None &none);
  Value visit(const ast::Ellipsis &ellipsis);
  Value visit(const ast::Bool &literal);
  Value visit(const ast::Integer &literal);
  Value visit(const ast::Float &literal);
  Value visit(const ast::String &literal);
  Value visit(const ast::Unary &unary);
  Value visit(const ast::Binary &binary);
  Value visit(const ast::Logical &logical);
  Value visit(const ast::Compare &chain);
  Value visit(const ast::Conditional &choice);
  Value visit(const ast::Starred &starred);
  Value visit(const ast::Call &call);
  Value visit(const ast::Attribute &access);
  Value visit(const ast::Subscript &access);
  Value visit(const ast::Slice &slice);
  Value visit(const ast::Sequence &sequence);
  Value visit(const ast::Comprehension &list);
  Value visit(const ast::Lambda &lambda);

  // Statements.cpp
  struct Member {
    const ast::Expression *base;
    Value object;
    Value key;
  };
  Member memberOf(const ast::Expression &target);
  void assign(const ast::Expression &target, const Value &value);
  /// `isStoredBack` says that the value is the member's own, changed in place.
  void assign(const Member &member, const Value &value,
              bool isStoredBack = false);
  /// Refuses a store into a part of a variable that would be lost.
  void requireOwnVariable(const std::string &name, const Value &object);
  /// A store through `target` has made `changed` of a list or a local value.
  void noteStore(const ast::Expression &target, const Value &old,
                 const Value &changed);
  void unpack(const ast::Expressions &targets, const Value &value);
  /// Applies `+=` or its kin to `old`, in place where Python does. Gives what
  /// the target is then to be assigned, unless it has changed already.
  std::optional<Value> augment(const Value &old,
                               const ast::AugmentedAssign &update);

  void run(const ast::Def &def);
  void run(const ast::Evaluate &statement);
  void run(const ast::Assign &statement);
  void run(const ast::AugmentedAssign &update);
  void run(const ast::Assert &statement);
  void run(const ast::Import &statement);

  // Iterators.cpp
  /// Keeps a value of element code in a hidden variable, where stores into its
  /// memory reach it.
  class Held {
  public:
    Held(Interpreter &owner, Value value);
    Held(const Held &) = delete;
    Held &operator=(const Held &) = delete;
    ~Held();

    Value operator()() const;

  private:
    Interpreter &owner;
    Scope &scope;
    Value value;
    std::string name;
  };
  /// Gives an iterable as it is now.
  using Source = std::function<Value()>;
  struct Items {
    /// Negative if there are none.
    Expr count;
    /// Takes a Python integer.
    std::function<Value(const Value &)> at;
    bool needsConstant = false;
    /// Whether they were read from arrays before the first was wanted.
    bool isReadAtOnce = false;
  };
  Items itemsOf(const Source &source);
  Items itemsOf(const Iterator &iterator, const Source &source);
  /// Gives `run` the items of a `for`.
  void iterate(const ast::For &loop, const Value &iterable,
               const std::function<void(const Items &)> &run);
  Items generate(const Iterator &iterator, const Items &outermost);
  Values allOf(const Items &items, const Value &iterable);

  // ControlFlow.cpp
  void run(const ast::If &statement);
  void run(const ast::While &loop);
  void run(const ast::For &loop);
  void run(const ast::Break &statement);
  void run(const ast::Continue &statement);
  void run(const ast::Return &statement);

  Value &variable(const std::string &name) { return scope->variables[name]; }
  void resume();
  void leaveFunction();
  void unless(const char *flag, const Action &action);
  void branch(const Value &condition, const Action &then,
              const Action &otherwise);
  void endIteration();
  void endLoop();
  void unroll(const ast::For &loop, int64_t count, const Items &items);
  void countThrough(const ast::For &loop, const Slice &range,
                    const Items *items);
  /// A loop of element code.
  struct Repetition {
    /// The variables that are expected to change.
    std::vector<std::string> assigned;
    /// The condition before the first iteration, and what gives it after each.
    Value test;
    std::function<Scalar()> again;
    Action body;
    bool isOpenEnded = false;
  };
  void repeat(const Repetition &loop);
  /// A loop that is sure to be entered leaves only the types that an iteration
  /// does.
  void narrowAfterLoop(const Variables &afterIteration,
                       const std::function<bool()> &isEntered);

  // ArrayLoops.cpp
  /// A `for` has a count, and a `while` a test.
  struct Loop {
    const ast::Statement *statement = nullptr;
    std::function<void(const Expr &number)> iteration;
    std::optional<Expr> count;
    std::function<Value()> test;
    /// What the test last gave.
    Expr entered = 1;
    bool needsConstant = false;
    bool isEndless = false;
    bool isUnrolled = false;
  };
  std::optional<int64_t> countIterations(const ast::While &loop);
  void runArrayLoop(const ast::For &statement);
  void runArrayLoop(const ast::While &statement);
  void runLoop(Loop loop, const ast::Block &body, std::optional<int64_t> count);
  void runIterations(Loop &loop, int64_t done);

  // ArrayFlow.cpp
  void bind(const std::string &name, const Value &value);
  void requireAssigned(const Scope &owner, const std::string &name);
  bool isNeeded(const ast::Statement *after, const std::string &name);
  void dropUnneeded(const ast::Statement *after, Variables &variables);
  Variables takePath(Steps &steps, const Action &action);
  void branchSteps(const Expr &condition, const Action &then,
                   const Action &otherwise);
  Value pickItem(std::span<const Value> items, const Expr &position);
  /// The item of a tuple or a list, if only the run will tell which.
  std::optional<Value> itemAtRunTime(const Value &object, const Value &index);
  /// Runs the iterations from number `done` on. With `mayGiveUp`, a variable
  /// that cannot be carried is an error at once, and not only where it is read.
  void repeatSteps(const Loop &loop, int64_t done, bool mayGiveUp);
  bool tryRepeatSteps(const Loop &loop, int64_t done);

  // Calls.cpp
  Value callFunction(const Function &function, Arguments arguments);
  Value mapFunction(const Function &function, Values arguments);
  Value runBody(const Function &function, const Values &arguments);
  std::optional<Annotation> annotationIn(const Function &function,
                                         const ast::Expression *expression);
  Value conform(const std::string &name, const Annotation &annotation,
                const Value &value);

  /// Scopes outlive their calls, since a nested function may hold one.
  std::deque<Scope> scopes;
  Scope *scope;
  std::vector<const ast::Function *> callStack;
  size_t depth = 0;
  /// How many copies of this statement the unrolled loops around it make.
  int64_t copies = 1;
  /// The statement at whose end the paths that are being written meet.
  const ast::Statement *joinsAfter = nullptr;
  std::map<const ast::Function *, Liveness> liveness;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_INTERPRETER_H
