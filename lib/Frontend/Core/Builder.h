// Writes the array dialect. The rest of the front end sees no MLIR.

#ifndef ARRJIT_LIB_FRONTEND_CORE_BUILDER_H
#define ARRJIT_LIB_FRONTEND_CORE_BUILDER_H

#include "Scalar.h"

#include "arrjit/Frontend/Parser/AST.h"
#include "arrjit/Symbolic/Expr.h"

namespace mlir {
class Block;
class MLIRContext;
class ModuleOp;
} // namespace mlir

namespace arrjit::frontend {

using Exprs = std::vector<Expr>;

/// An immutable array of one real kind: a value of the array dialect. An array
/// of records or complex numbers has one for each of their components.
struct ComponentArray {
  void *handle = nullptr;
  ScalarKind kind = ScalarKind::Float64;
};

using ComponentArrays = std::vector<ComponentArray>;

struct Buffer {
  void *handle = nullptr;

  explicit operator bool() const { return handle != nullptr; }
  bool operator==(const Buffer &) const = default;
};

/// A byte of a buffer. In element code, Expr::operand(k) is `positions[k]`,
/// which is an int64.
struct Address {
  /// The same byte, axis by axis. See Kernel/IR/Subscripts.h.
  struct Subscripts {
    /// Of the whole array, with the offset of its scalar (i0, i1...).
    Exprs shape;
    Expr layout;
    Exprs exprs;
  };

  Buffer buffer;
  Expr offset;
  bool swapped = false;
  Scalars positions;
  std::optional<Subscripts> subscripts;
};

/// Each "{}" in `text` stands for the next of `details`.
struct Message {
  ErrorKind kind;
  std::string text;
  Exprs details;
};

/// The parts of a `kernel.call`.
struct CCall {
  struct Array {
    Address address;
    Expr bytes;
    bool written = false;
  };

  std::string function;
  std::string prototype;
  Scalars scalars;
  std::vector<Array> arrays;
  std::vector<ScalarKind> results;
  bool once = false;
  bool ordered = false;
};

/// Element code that is not yet part of an op.
class Region {
public:
  explicit Region(Builder &builder);
  Region(const Region &) = delete;
  Region &operator=(const Region &) = delete;
  ~Region();

  Scalar addArgument(ScalarKind kind);
  /// Appends the element code that `emit` makes. May be called many times.
  void append(const std::function<void()> &emit);
  /// Whether it may store, fail or call a function with effects.
  bool hasEffects() const;

private:
  friend class Builder;
  friend struct Inserter;
  Builder &builder;
  mlir::Block *block;
  /// Whether a Builder::stopIf() in it has held.
  std::optional<Scalar> stopped;
};

/// Whole-array steps that are not yet part of a loop or a branch.
class Steps {
public:
  explicit Steps(Builder &builder);
  Steps(const Steps &) = delete;
  Steps &operator=(const Steps &) = delete;
  ~Steps();

  /// Appends the steps that `emit` makes. May be called many times.
  void append(const std::function<void()> &emit);
  /// Moves them to the end of the current steps.
  void commit();

private:
  friend class Builder;
  Builder &builder;
  mlir::Block *block;
};

/// What one path sets, where it meets others.
struct Assignment {
  Exprs variables, values;
  std::vector<Buffer> references, sources;
};

/// ArrayOps.td and KernelOps.td say what each op means. Ops on whole arrays go
/// to the end of the current steps, even while a region is being written, and
/// so come before the op that will hold that region.
class Builder {
public:
  using Body = std::function<Scalars(const Scalars &)>;
  using Combiner = std::function<Scalars(const Scalars &, const Scalars &,
                                         const Scalar &inOrder)>;

  /// Starts a new program.
  Builder(mlir::ModuleOp module, const std::string &entry);
  /// For adding to one that exists, with appendTo().
  explicit Builder(mlir::MLIRContext *context) : context(context) {}
  void appendTo(mlir::Block &steps) { program = outermost = &steps; }

  /// Where the ops that are made next come from.
  ast::Position position;
  /// While a built-in runs its own program text, where that was called.
  std::optional<ast::Position> caller;
  ast::Position where() const { return caller.value_or(position); }

  /// What ends each message, such as the calls that led here.
  std::string note;

  /// Faults count only where this holds.
  std::optional<Scalar> predicate;

  bool inElementCode() const { return current != nullptr; }

  // Whole arrays.
  Buffer argument(unsigned number, const Expr &span);
  Buffer alloc(const Expr &bytes, bool zeroed, const std::string &reason);
  /// New memory that holds `contents`. It is made once, before any loop or
  /// branch that is being written.
  Buffer table(std::string_view contents, const std::string &reason);
  ComponentArray read(const Address &address, ScalarKind kind,
                      const Exprs &shape);
  void write(const ComponentArray &component, const Address &address);
  ComponentArrays map(const Exprs &shape, const ComponentArrays &inputs,
                      const Body &body);
  ComponentArray view(const ComponentArray &component, const Exprs &shape,
                      const Exprs &map);
  ComponentArray choose(const Exprs &conditions, const ComponentArrays &inputs);
  /// An identity is given by its bits.
  ComponentArrays reduce(const ComponentArrays &inputs,
                         const std::vector<int64_t> &axes,
                         const std::vector<int64_t> &identities,
                         const Combiner &combiner);
  ComponentArrays scan(const ComponentArrays &inputs, unsigned axis,
                       const std::vector<int64_t> &identities,
                       const Combiner &combiner);
  /// Says of the last map that it compacts its inputs into this shape. See
  /// Array/IR/Hints.h.
  void markCompaction(const Exprs &shape);

  // Composite ops. `shape` is the result's.
  ComponentArrays contract(const ComponentArrays &factors,
                           const std::vector<std::vector<unsigned>> &axes,
                           ScalarKind sum, const Exprs &shape, bool isChained);
  /// The first of `moved` has the keys.
  ComponentArrays sort(ComponentArrays moved, const ComponentArrays &ranks);
  ComponentArrays fft(const ComponentArrays &input, unsigned axis,
                      bool isInverse, const std::optional<Expr> &scale,
                      ScalarKind result, const Exprs &shape);
  ComponentArrays solve(const ComponentArrays &matrix,
                        const ComponentArrays &right);
  /// Gives the factors and the signs.
  std::pair<ComponentArrays, ComponentArrays> lu(const ComponentArrays &matrix);
  ComponentArrays cholesky(const ComponentArrays &matrix);
  /// Gives the first factor or all, each with its shape.
  std::vector<std::pair<ComponentArrays, Exprs>>
  factorize(const std::string &routine, const ComponentArrays &matrix,
            bool hasVectors, bool isFull);

  // The host's steps.
  void check(const Expr &condition, const Message &message);
  /// Gives `variable`, or one that already holds those bytes.
  unsigned fetch(const Address &address, unsigned bytes, unsigned variable);
  /// A variable that an equal component array of rank 0 was lately fetched
  /// into.
  std::optional<unsigned>
  variableHolding(const ComponentArray &component) const;
  /// Where a component array of rank 0 was read from, if that still holds it.
  std::optional<Address> stillAt(const ComponentArray &component) const;
  void result(const Address &address, const DType &dtype, const Exprs &shape,
              const Exprs &strides);
  /// Calls the host back. See Callback in Support/Binding.h.
  void callHost(const std::vector<Buffer> &buffers, const Exprs &words);
  void hostResult(const DType &dtype, const Exprs &words);

  // Control flow between steps. A component array serves only the steps that
  // made it.
  bool inControlFlow() const;
  /// Whether a step of the program's own block may raise an error first.
  bool mayHaveFailed() const;
  /// The program's own block.
  mlir::Block &steps() const { return *outermost; }
  /// Whether the block that is being written may use it.
  bool isAvailable(const ComponentArray &component) const;
  /// Appends to the steps that made `component`, which have not yet been
  /// closed.
  void beside(const ComponentArray &component,
              const std::function<void()> &emit);
  /// The same for the program's own steps, before any loop or branch.
  void outside(const std::function<void()> &emit);
  Buffer reference(const Expr &span, const Expr &address);
  static std::pair<Expr, Expr> spanAndAddress(const Buffer &buffer);
  struct Induction {
    Expr variable, lower, upper;
    bool isVouched = false;
  };
  /// These three close the steps that they are given.
  void forSteps(const Induction &induction, const Expr &condition,
                const Assignment &first, Steps &body, const Assignment &next);
  void whileSteps(const Expr &condition, const Assignment &first, Steps &body,
                  const Assignment &next);
  void branchSteps(const Expr &condition, Steps &then, const Assignment &ifTrue,
                   Steps &otherwise, const Assignment &ifFalse);

  // Element code. Scalar.h has the arithmetic.
  /// An index, a host scalar or a constant. A float is given by its bits.
  Scalar value(const Expr &bits, ScalarKind kind = ScalarKind::Int64);
  Scalar load(const Address &address, ScalarKind kind);
  void store(const Scalar &value, const Address &address);
  void update(const Scalar &value, const Address &address,
              const Combiner &combiner);
  /// Fails the call if `condition` holds. `value`, an int64, is "{value}".
  void faultIf(const Scalar &condition, const Message &message,
               const Scalar &value = {});
  /// The same, and ends the open-ended loops around it, which might go on for
  /// ever with a wrong number.
  void stopIf(const Scalar &condition, const Message &message,
              const Scalar &value = {});
  Scalars call(const CCall &call);

  /// Runs `then` only where `condition` holds. Elsewhere the results are zero.
  Scalars when(const Scalar &condition, const std::function<Scalars()> &then);
  /// These two empty the regions. A literal stands for a value that is not
  /// used.
  Scalars branch(const Scalar &condition, Region &then, const Scalars &ifTrue,
                 Region &otherwise, const Scalars &ifFalse);
  /// Repeats `body`, whose arguments are the state, while the first scalar of
  /// the state is true.
  Scalars loop(const Scalars &initial, Region &body, const Scalars &next,
               bool isOpenEnded = false);

private:
  friend class Region;
  friend class Steps;
  friend struct Inserter;

  std::string noted(const Message &message) const;
  void noteStop(const Scalar &condition);

  mlir::MLIRContext *context;
  /// The block that steps go to, and the program's own.
  mlir::Block *program = nullptr, *outermost = nullptr;
  Region *current = nullptr;
  size_t operations = 0;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_BUILDER_H
