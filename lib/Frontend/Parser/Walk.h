// Questions about a whole tree, answered without recursion.

#ifndef ARRJIT_LIB_FRONTEND_PARSER_WALK_H
#define ARRJIT_LIB_FRONTEND_PARSER_WALK_H

#include "arrjit/Frontend/Parser/AST.h"

namespace arrjit::parser {

/// Throws if the tree is deeper than limits::treeDepth.
void checkDepth(const ast::Block &block);
void checkDepth(const ast::Expression *expression);

/// A parameter for each name that is read before it is bound, unless it is a
/// built-in or is only called.
std::vector<ast::Parameter>
freeNames(const ast::Block &block,
          const std::function<bool(std::string_view)> &isBuiltin);

} // namespace arrjit::parser

#endif // ARRJIT_LIB_FRONTEND_PARSER_WALK_H
