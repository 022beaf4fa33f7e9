// What every part of the front end works with.

#ifndef ARRJIT_LIB_FRONTEND_CORE_CONTEXT_H
#define ARRJIT_LIB_FRONTEND_CORE_CONTEXT_H

#include "Heap.h"
#include "Speculation.h"

#include "arrjit/Support/Options.h"
#include "arrjit/Support/TargetInfo.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit::limits {
constexpr size_t rank = 32;
/// The items of a tuple, a list, or a loop that is unrolled.
constexpr int64_t items = 100000;
/// The same, where each count is compiled as a variant of its own.
constexpr int64_t specialisedItems = 64;
/// The real numbers in a record or local array that element code holds.
constexpr int64_t localScalars = 4096;
} // namespace arrjit::limits

namespace arrjit::frontend {

using Keywords = std::vector<std::pair<std::string, Value>>;

struct Arguments {
  Values positional;
  Keywords keywords;
};

/// What a program has done that could show an order in memory that is not
/// NumPy's. See OrderUse.h.
struct OrderUse {
  /// Whether NumPy's order is kept even where another is faster.
  bool isExact = false;
  bool hasDeviated = false;
  bool hasReshaped = false;
  bool hasStored = false;
  /// The last two, for arrays whose order is a guess.
  bool hasReshapedGuess = false;
  bool hasStoredGuess = false;
  /// Variables that nothing sets, and where each was made. See unknownStride().
  std::vector<std::pair<Expr, ast::Position>> unknownStrides;
};

/// Has the innermost loop that can do so write its next iteration out, in place
/// of the one body for all of them. See Context::failUnlessUnrolled().
struct NeedsUnrolling {};

/// Thrown by a `raise` that a path of an array function is sure to reach, so
/// that not even its callers go on. JoinPoint::append() catches it.
struct PathEnded {};

/// An exception that Python is sure to raise too, so that a `try` may catch it.
struct Raised {
  std::string className;
  Message message;
  /// The host's class, if the program has named one.
  ObjectState *type = nullptr;
};

struct DynamicLists;

class Context {
public:
  Context(Builder &builder, ShapeEnvironment &env,
          const CompileOptions &options)
      : builder(builder), env(env), options(options) {}
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  virtual ~Context() = default;

  /// Throws an error at the expression that is being evaluated.
  [[noreturn]] void fail(ErrorKind kind, std::string text) const;
  /// The same, with the details as they are in the sample call.
  [[noreturn]] void fail(const Message &message) const;
  /// For what must be known now, and is not. A loop around may be the cause:
  /// its counter, its variables and the paths that they pick are unknown until
  /// it is unrolled. So this is an error only if no loop can be.
  [[noreturn]] void failUnlessUnrolled(ErrorKind kind, std::string text) const;
  /// Returns only if no loop around can be unrolled.
  void askForUnrolling() const;
  /// Fails now if the host condition is known to be false, and otherwise makes
  /// it a guard or a check.
  void require(const Expr &condition, const Message &message);
  /// Whether an error that is sure to come must still be left to the run, which
  /// may not get as far.
  bool defersErrors() const;

  /// Raises one of Python's own exceptions, on the path that is being written.
  [[noreturn]] void raise(const std::string &className, const Message &message);
  [[noreturn]] void raise(const std::string &className,
                          const std::string &text);
  /// For what cannot be compiled. Under a branch on data, only a call that
  /// takes it fails.
  [[noreturn]] void failIfReached(ErrorKind kind, const std::string &text);
  /// Has `emit` write before any loop, branch or kernel that is open.
  void outside(const std::function<void()> &emit);

  /// Counts work toward a limit, so that no program takes long to refuse.
  void spend(size_t count = 1);

  /// Calls a built-in: call("add", {a, b}). It works in element code too, on
  /// Elements, if the built-in may appear in an @elementwise function.
  Value call(std::string_view builtin, Values positional,
             Keywords keywords = {});
  virtual Value invoke(const Value &callee, Arguments arguments) = 0;
  /// `object[index]`. In element code, that may be a Place.
  virtual Value itemAt(const Value &object, const Value &index) = 0;
  /// One of two values, by a host condition that only the run can decide.
  virtual Value chooseSteps(const Expr &condition,
                            const std::function<Value()> &ifTrue,
                            const std::function<Value()> &ifFalse) = 0;
  /// All the items of an iterator.
  virtual Values drain(const Iterator &iterator) = 0;
  /// Gives the result of a built-in that goes through a long iterable in a
  /// loop. For any other, makes dynamic lists of such iterators.
  virtual std::optional<Value> callOnIterable(std::string_view builtin,
                                              Arguments &arguments) = 0;
  virtual Values drain(const Object &generator) = 0;

  /// `object.name`
  virtual Value attributeOf(const Value &object, const std::string &name) = 0;

  /// What the host answers, as a value. Nothing if it has no such thing.
  virtual std::optional<Value> askHost(const Question &question) = 0;
  /// The items of the host's list, for a value that only stands for it.
  virtual Value openList(const Object &list) = 0;
  /// Has the run call one of the host's functions. The result is like `model`.
  virtual Value callHost(const Value &function, const Arguments &arguments,
                         const Value &model) = 0;
  virtual void appendToHostList(const Object &list, const Value &item) = 0;
  /// What the host's function that keeps its results gives.
  virtual Value callCached(const Object &cache, const Value &function,
                           Arguments arguments) = 0;

  /// Waits for the device and reads an integer or bool of rank 0.
  Expr fetch(const Array &scalar, const Expr &estimate);
  /// A host value that a step will set. Schedules go by the estimate.
  Expr newVariable(const Expr &estimate) {
    return env.variable(variables++, estimate);
  }
  unsigned variableCount() const { return variables; }
  /// Passes over those of a program that is being added to.
  void startVariablesAt(unsigned number) { variables = number; }

  /// What NumPy's float64 is where it comes from integers and literals.
  ScalarKind defaultFloat() const;
  /// The layout that a new vector has.
  DType vectorType(ScalarKind lane, unsigned lanes) const;
  /// Adds to what `explain` says about the current expression.
  void remark(std::string text);

  Builder &builder;
  ShapeEnvironment &env;
  const CompileOptions &options;

  TargetInfo target;
  OrderUse orderUse;
  Speculation speculation;
  std::vector<DType> argumentVectors;
  std::vector<std::pair<std::string, ast::Position>> remarks;
  /// Whether the element code being written runs only for some elements.
  bool conditional = false;
  /// While one case of a union is computed, the Python bool that it holds.
  Value predicate = Host::boolean(1);
  /// Lists with a lower serial are from outside this run-time loop or branch.
  uint64_t firstOwnList = 0;
  /// Whether a loop around this would heed NeedsUnrolling.
  bool mayUnroll = false;
  /// Null where every list has a known length. See DynamicLists.h.
  std::shared_ptr<DynamicLists> lists;

  Heap heap;
  /// Null if the call has no host.
  Binder *binder = nullptr;
  /// The path on which each open `try` started.
  std::vector<uint64_t> tries;
  /// How many branches on data are around the code that is being written.
  unsigned branches = 0;
  /// What is told of each method that a program calls on an array.
  std::optional<Value> methodWatcher;

private:
  /// The first error that every run comes to. Any later one may follow from it.
  std::optional<Error> deferred;
  unsigned variables = 0;
  size_t steps = 0;
};

/// A shape in a message, "({},{})", whose extents are added to `details`.
std::string shapeText(const Exprs &shape, Exprs &details);

/// The error for one of Python's classes. One with no kind of its own is a
/// ValueError that names it.
Message asException(const std::string &className, Message message);

/// Doubles the braces, so that a message shows `text` as it is.
std::string escaped(std::string_view text);

// Conversions of arguments. Each throws Python's error for a wrong type.

/// An integer on the host. One that lives on the device is fetched.
Expr toInteger(Context &c, const Value &value);
/// One integer, or a sequence of them.
Exprs toIntegers(Context &c, const Value &value);
/// An integer that must be known now, such as an axis. One that was passed at
/// run time is guarded, so that each of its values gets a variant.
int64_t toConstant(Context &c, const Value &value, std::string_view what);
/// A truth value that must be known now, likewise.
bool toFlag(Context &c, const Value &value);
/// A type, a type's name, or a list of fields.
DType toDType(Context &c, const Value &value);
/// What a `for` loop would visit, which must be a fixed number of items.
Values toItems(Context &c, const Value &value);
/// That number, given the length of the iterable.
int64_t toItemCount(Context &c, Expr length, const Value &iterable);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_CONTEXT_H
