// The host variables of one join point between whole-array steps.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_HOSTVARIABLES_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_HOSTVARIABLES_H

#include "Core/Context.h"

namespace arrjit::frontend {

/// One word of a value: a number, an extent, a stride or an address.
struct Word {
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

  Expr variableFor(const Expr &value) const {
    return floorDiv(value - base, step);
  }
};

/// Gives a variable to each word that differs between paths.
class HostVariables {
public:
  explicit HostVariables(Context &c) : firstInner(c.variableCount()), c(c) {}

  /// Makes room for another value. Returns whether the form changed.
  bool add(Word &word, const Expr &value);
  /// Gives the expression that stands for the word past the join point.
  Expr declare(Word &word);
  void setIncoming(const Word &word, const Expr &value);
  /// Starts afresh: no later word shares a variable with an earlier one.
  void forget();
  /// Each variable declared since, with its value on the first path.
  Bindings firstValues() const;

  /// Variables from this number on are set on the paths, and end with them.
  const unsigned firstInner;
  /// For a branch, the condition under which the first path is taken.
  std::optional<Expr> condition;
  /// What the current path sets.
  Assignment assignment;

private:
  bool isOuter(const Expr &expr) const {
    return !expr.hasVariablesFrom(firstInner);
  }

  Context &c;
  /// Words that have been equal on every path share a variable.
  std::vector<Word> declared;
  /// What the path being added has given each of those variables.
  std::unordered_map<Expr, Expr> given;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_HOSTVARIABLES_H
