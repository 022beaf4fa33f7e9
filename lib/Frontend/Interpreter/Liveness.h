// Which variables still matter after a statement, so that loops and branches
// carry no others.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_LIVENESS_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_LIVENESS_H

#include "arrjit/Frontend/Parser/AST.h"

#include <map>
#include <set>

namespace arrjit::frontend {

class Liveness {
public:
  explicit Liveness(const ast::Block &body);

  /// Whether a name may be read once the statement has ended, by any way out,
  /// or in a loop's next iteration. The statement is a branch, a loop, a store,
  /// or the last of its block.
  bool isNeeded(const ast::Statement &statement, const std::string &name) const;

private:
  using Names = std::set<std::string>;

  /// The names that are live before, given those that are live after and at
  /// the head of the loop around.
  Names before(const ast::Block &block, Names after, const Names &head);
  Names before(const ast::Statement &statement, Names after, const Names &head);
  Names beforeLoop(const ast::Statement &loop, const ast::Block &body,
                   const ast::Expression *target, Names after);

  /// Nested functions and generators may read these at any time.
  Names captured;
  std::map<const ast::Statement *, Names> needed;
  /// For each loop, what an iteration reads before it assigns it.
  std::map<const ast::Statement *, Names> exposed;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_LIVENESS_H
