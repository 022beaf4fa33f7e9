// Walks the syntax tree with Values in place of data. What is known now decides
// the path through the program, and the rest is emitted as ops.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_INTERPRETER_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_INTERPRETER_H

#include "Join.h"
#include "Liveness.h"

#include <array>
#include <map>
#include <set>

namespace arrjit::frontend {

/// A function's state of control is kept among its variables, under these
/// names, so that it is joined like the rest.
namespace flow {
/// Truth values: whether a `continue`, `break` or `return` has run; whether
/// one of the last two has; whether the last has.
constexpr const char *skipping = "<skipping>";
constexpr const char *leaving = "<leaving>";
constexpr const char *returned = "<returned>";
constexpr std::array flags = {skipping, leaving, returned};
constexpr const char *result = "<result>";
/// Present if some path to here has passed a `break`, or a `continue`.
constexpr const char *mayBreak = "<break>";
constexpr const char *mayContinue = "<continue>";
/// Present if some path has stored into the function's copy of an element.
constexpr const char *changedCopy = "<changed copy>";

/// Names the truth value that says whether a variable has been assigned. With
/// none, it has been.
inline std::string assigned(const std::string &name) {
  return "<assigned> " + name;
}
inline bool isAssignedFlag(const std::string &name) {
  return name.starts_with(assigned(""));
}
inline bool isFlow(const std::string &name) { return name.starts_with("<"); }
} // namespace flow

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

class BranchLessons;
class DataBranch;
class Outer;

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
  std::optional<Value> callOnIterable(std::string_view builtin,
                                      Arguments &arguments) override;
  Values drain(const Object &generator) override;
  Value attributeOf(const Value &object, const std::string &name) override;
  std::optional<Value> askHost(const Question &question) override;
  Value openList(const Object &list) override;
  Value callHost(const Value &function, const Arguments &arguments,
                 const Value &model) override;
  void appendToHostList(const Object &list, const Value &item) override;
  Value callCached(const Object &cache, const Value &function,
                   Arguments arguments) override;

  /// One with no names but the built-ins.
  Scope &newScope() { return scopes.emplace_back(); }
  const Scope &currentScope() const { return *scope; }
  Scope &topScope() { return scopes.front(); }
  Value evaluateIn(Scope &where, const ast::Expression &expression);
  void executeIn(Scope &where, const ast::Block &block);
  /// Types code that will never run. Gives false if it cannot be, or raises.
  bool isTypedAside(const Action &action);

  /// Null if the call has no host.
  Outer *outer = nullptr;
  /// Null unless the call is of one of the host's functions.
  BranchLessons *branchLessons = nullptr;
  /// The last statement of the outermost function.
  ast::Position end;

  /// Gives nothing for an annotation that is not a type of the language.
  std::optional<Annotation> readAnnotation(const ast::Expression *expression);

private:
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
  Value decorated(const ast::Function &definition, Value value);
  /// A built-in's call, in the types of each path. See keepCases().
  Value invokeByCases(const Value &callee, Arguments arguments);
  void watchMethod(const ast::Call &call, const Value &callee,
                   const Arguments &arguments);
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
  Value visit(const ast::Dictionary &dictionary);
  Value visit(const ast::Formatted &string);
  Value visit(const ast::Set &set);
  Value visit(const ast::Named &named);
  Value visit(const ast::Unsupported &unsupported);

  // Names.cpp
  /// `isLocal` says that it is a function's own, and has no value yet.
  std::optional<Value> findVariableOrOuter(const std::string &name,
                                           bool &isLocal);
  /// Assigns to a name that was declared `global` or `nonlocal`, if it is one.
  bool bindOutside(const std::string &name, const Value &value);
  Value importFromHost(const ast::Import &statement);
  void run(const ast::Import &statement);

  // Exceptions.cpp
  std::optional<Message> messageOf(const ast::Assert &statement, bool mayFetch);
  void runHandlers(const ast::Try &statement);
  void run(const ast::Assert &statement);
  void run(const ast::Try &statement);
  void run(const ast::With &statement);

  // Classes.cpp
  /// What takes a generator's items, and where it stands.
  struct Consumer {
    std::function<void(const Value &)> take;
    /// Null if it can take items under a loop or a branch on data.
    Scope *scope;
    uint64_t path;
    const Consumer *outer;
    std::vector<const ast::Function *> callStack;
    const ast::Statement *joinsAfter;
    std::optional<ast::Position> blame;
    std::string note;
  };
  Value superHere();
  void runGenerator(const ObjectState &generator,
                    const std::function<void(const Value &)> &take,
                    bool takesAnywhere = false);
  void runOverGenerator(const ast::For &loop, const ObjectState &generator);
  void run(const ast::Class &statement);
  void run(const ast::Yield &statement);

  // Generators.cpp
  /// Runs a loop over a generator, or `enumerate` of one, inside the
  /// generator's own loops. Returns false for a loop that cannot be.
  bool runInsideGenerator(const ast::For &loop, const Value &iterable);

  // Statements.cpp
  struct Member {
    const ast::Expression *base;
    Value object;
    Value key;
    /// Whether it is an attribute of an Object.
    bool isAttribute = false;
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
  void updateMember(const Member &member, const ast::AugmentedAssign &update);
  void run(const ast::Delete &statement);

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
  /// The loops, one inside another, that may go through some items.
  struct Nest {
    explicit Nest(Exprs extents)
        : extents(std::move(extents)), counters(this->extents.size()) {}
    /// The counters at a position in C order. Those of the loops that are being
    /// written need no division, which dependence analysis cannot see through.
    Exprs split(const Expr &position) const;

    Exprs extents, counters;
  };
  struct Items {
    /// Negative if there are none.
    Expr count;
    /// Takes a Python integer.
    std::function<Value(const Value &)> at;
    bool needsConstant = false;
    /// Whether they were read from arrays before the first was wanted.
    bool isReadAtOnce = false;
    std::shared_ptr<Nest> nest;
  };
  Items itemsOf(const Source &source);
  Items itemsOf(const Iterator &iterator, const Source &source);
  /// Gives `run` the items of a `for`.
  void iterate(const ast::For &loop, const Value &iterable,
               const std::function<void(const Items &)> &run);
  Items generate(const Iterator &iterator, const Items &outermost);
  Values allOf(const Items &items, const Value &iterable);

  // Comprehensions.cpp
  /// Whether it has one `for` and no `if`.
  static bool isPlain(const ast::Comprehension &list);
  /// Whether its items are better not written out one by one.
  bool runsAsLoop(const Value &iterable);
  using ItemAction = std::function<void(const Value &)>;
  /// For such a generator with one `for`, gives what that goes through, and
  /// makes `take` take those items.
  std::optional<Value> openFilter(const Value &iterable, ItemAction &take);
  /// The list of such an iterable's items.
  Value collect(const Value &iterable);
  Value addUp(const Value &iterable, const Value &start);

  // ControlFlow.cpp
  DataBranch openBranch(const Value &truth);
  void run(const ast::If &statement);
  void run(const ast::Break &statement);
  void run(const ast::Continue &statement);
  void run(const ast::Return &statement);

  Value &variable(const std::string &name) { return scope->variables[name]; }
  void bind(const std::string &name, const Value &value);
  void requireAssigned(const Scope &owner, const std::string &name);
  bool isNeeded(const ast::Statement *after, const std::string &name);
  void dropUnneeded(const ast::Statement *after, Variables &variables);
  void resume();
  void leaveFunction();
  void unless(const char *flag, const Action &action);
  void endIteration();
  void endLoop();
  /// Gives the variables at the path's end that are still needed.
  Variables takePath(JoinPoint &point, size_t path, Variables start,
                     const Action &action);
  void branch(const Value &condition, const Action &then,
              const Action &otherwise);
  Value pickItem(std::span<const Value> items, const Expr &position);
  /// The item of a tuple or a list, if only the run will tell which.
  std::optional<Value> itemAtRunTime(const Value &object, const Value &index);

  // Unrolling.cpp
  /// It has one of a test, a count and a range.
  struct Loop {
    /// Takes the iteration's number, or the item of `range`.
    std::function<void(const Value &)> iteration;
    std::function<Value()> test;
    std::optional<Expr> count;
    const Slice *range = nullptr;
    /// Whether it can only be unrolled.
    bool needsConstant = false;
    bool isUnrolled = false;
    /// Whether it is over a `prange`.
    bool isVouched = false;
    /// Whether it is one of the two that writeInStrips() makes of a loop.
    bool isStripped = false;
  };
  void run(const ast::While &statement);
  void run(const ast::For &statement);
  /// The truth of a loop's test.
  Value decideTest(const ast::Expression &test);
  /// Writes the loops from `axis` inwards, which call `visit` with a position.
  void runNest(const ast::Block &body, Nest &nest, size_t axis,
               const std::function<void(const Value &)> &visit);
  std::optional<int64_t> countIterations(const ast::While &loop);
  bool isWorthUnrolling(const ast::Block &body,
                        std::optional<int64_t> count) const;
  void runLoop(const Loop &loop, std::optional<int64_t> count);
  void runIterations(const Loop &loop, int64_t done);
  bool finishAsLoop(const Loop &loop, int64_t done, const Value &more);
  bool writeLoopOrPeel(const Loop &loop, int64_t done, const Value &entered);
  bool assumeEntered(const Value &entered);

  // Loops.cpp
  /// A loop whose body is being written.
  struct OpenLoop;
  /// Writes the iterations from number `done` on. With `mayPeel`, it returns
  /// false instead if a variable's first value does not suit the later ones.
  /// Without, it does so only if the very first changes an array's type.
  bool writeLoop(const Loop &loop, int64_t done, Value entered, bool mayPeel);
  void writeInStrips(const Loop &loop, int64_t done, const Value &entered,
                     int64_t length);
  bool writeBody(const Loop &loop, OpenLoop &open);
  bool carryNewVariables(OpenLoop &open);
  bool carryMembers(OpenLoop &open);
  void closeLoop(OpenLoop &open, const Value &entered);
  /// The truth of a host condition in the first iteration of the loops whose
  /// first round this is.
  std::optional<bool> decideOptimistically(Expr condition);
  /// Returns unless a loop around may yet give the name a value.
  void noteUnboundName(const std::string &name);

  // Calls.cpp
  Value callFunction(const Function &function, const Arguments &arguments);
  Values bindParameters(const Function &function, Arguments arguments);
  Value mapFunction(const Function &function, Values arguments);
  Value runStatements(const Function &function, const Values &arguments);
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
  /// Outermost first.
  std::vector<OpenLoop *> openLoops;
  const Consumer *consumer = nullptr;
  /// The path on which the statement began.
  uint64_t statementPath = 0;
  /// What the innermost `except` has caught.
  std::optional<Raised> handled;
  /// A call whose result is being subscripted or unpacked.
  const ast::Call *takenApart = nullptr;
  /// The variables that have been read where they may be unassigned.
  std::set<std::pair<const Scope *, std::string>> doubtfulReads;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_INTERPRETER_H
