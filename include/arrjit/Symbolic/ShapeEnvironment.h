// What a compilation may take for granted about its arguments.

#ifndef ARRJIT_SYMBOLIC_SHAPEENVIRONMENT_H
#define ARRJIT_SYMBOLIC_SHAPEENVIRONMENT_H

#include "arrjit/Support/Signature.h"
#include "arrjit/Symbolic/Expr.h"

#include <unordered_map>
#include <unordered_set>

namespace arrjit {

/// Gives the value that a leaf (Extent, Stride, Scalar, Address or Overlap) has
/// in the call being compiled.
using SampleCall = std::function<int64_t(ExprKind, int64_t, int64_t)>;

/// Leaves, each with what stands for it.
using Bindings = std::vector<std::pair<Expr, Expr>>;

/// Every leaf of a call with this signature, but for the overlaps that are 0.
Bindings recordSample(const Signature &signature, const SampleCall &call);
/// The call that was recorded. A leaf that is not listed is 0.
SampleCall replaySample(const Bindings &sample);

/// Answers the compiler's questions from one sample call, and records each
/// answer as a guard. The calls that give the same answers are a class, and
/// share the compiled variant. Compiling ahead of time has no sample.
class ShapeEnvironment {
public:
  struct Range {
    Expr variable, least, greatest;
  };
  /// All that has been learnt, in an order that is the same in every process.
  struct State {
    std::vector<Expr> guards;
    /// See unify(), variable() and limit().
    Bindings names, estimates;
    std::vector<Range> ranges;
  };

  explicit ShapeEnvironment(SampleCall call = nullptr)
      : call(std::move(call)) {}
  ShapeEnvironment(SampleCall call, const State &state);
  State state() const;

  bool hasSample() const { return call != nullptr; }

  /// The value in the sample call. Adds no guard, so it is for error messages
  /// and for choosing which question to ask.
  std::optional<int64_t> peek(const Expr &expr);

  /// The truth of `condition` in every call that this variant serves, or
  /// nothing if only the run will tell.
  std::optional<bool> decide(const Expr &condition);
  /// Whether it is true, and so has become a guard if it needs one.
  bool guard(const Expr &condition) { return decide(condition) == true; }

  /// Like guard(), but with no sample the condition is required of callers.
  bool assume(const Expr &condition);

  /// For a choice that is right either way. What cannot be decided is guessed
  /// from estimates.
  bool guardEstimate(const Expr &condition);

  /// Like guard(a == b), and also makes one a name for the other if it can.
  bool unify(const Expr &a, const Expr &b);
  /// Applies what unify() has learnt.
  Expr canonical(const Expr &expr) const;
  /// Grows with each name that unify() removes.
  size_t unified() const { return names.size(); }
  /// Forgets every guard but those that unify() relies on.
  void restart();

  /// A host value that a step of the plan will set, and a guess at it.
  Expr variable(unsigned number, const Expr &estimate);
  /// Promises the range of a counter or a size, wherever it is used. The bounds
  /// may have earlier variables. One that could wrap is ignored.
  void limit(const Expr &variable, const Expr &least, const Expr &greatest);
  /// `expr`, kept from being taken apart if a term of it might wrap. Divisions
  /// and comparisons are simplified as if on true integers.
  Expr sealIfLarge(const Expr &expr);
  /// What `expr` never passes, without the variables from `firstVariable` on.
  std::optional<Expr> upperBound(const Expr &expr, unsigned firstVariable);

  const std::vector<Expr> &guards() const { return guardList; }

private:
  class Prover;

  void addGuard(const Expr &condition);
  std::optional<bool> prove(const Expr &condition);

  SampleCall call;
  std::vector<Expr> guardList;
  std::vector<Expr> equalities;
  std::unordered_set<Expr> guardSet;
  std::unordered_map<Expr, int64_t> sampled;
  std::unordered_map<Expr, Expr> names;
  std::unordered_map<Expr, Expr> estimates;
  std::unordered_map<Expr, Range> ranges;
  std::unordered_map<Expr, std::optional<bool>> proved;
};

/// Whether `expr` is a multiple of `factor`, a power of two, whatever its
/// indices and variables are.
bool isMultiple(const Expr &expr, int64_t factor, ShapeEnvironment &env);

} // namespace arrjit

#endif // ARRJIT_SYMBOLIC_SHAPEENVIRONMENT_H
