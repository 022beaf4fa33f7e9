// Parsed program text. Includes no LLVM header.

#ifndef ARRJIT_FRONTEND_PARSER_PROGRAM_H
#define ARRJIT_FRONTEND_PARSER_PROGRAM_H

#include "arrjit/Frontend/Parser/AST.h"

#include <memory>

namespace arrjit {

struct Description;

namespace limits {
constexpr size_t sourceBytes = size_t{4} << 20;
/// Of blocks, brackets, and operators that wait for their right operand. Keeps
/// the parser within a small thread's stack.
constexpr unsigned nesting = 300;
/// Of the whole tree, where `a + b + c` and `elif` also add a level each. Code
/// that recurses this far must run on the compiler's own thread.
constexpr unsigned treeDepth = 20000;
constexpr size_t integerDigits = 4300;
} // namespace limits

struct ParseOptions {
  /// What errors call the text. A comment `#line 12 "model.py"` between
  /// statements renames and renumbers the lines after it.
  std::string file = "<program>";
  /// Says which free names of a script are not its parameters. A host answers
  /// false for a built-in name that its caller's variable shadows. For `a.b` it
  /// is asked of both "a.b" and "a".
  std::function<bool(std::string_view)> isBuiltin;
  /// Refuses anything but one expression.
  bool expressionOnly = false;
};

/// A module of functions and constants, or a script. Immutable.
///
/// A script is text that ends in an expression or defines no function. It
/// becomes a module of one function, `scriptEntry`, which runs its statements
/// and returns that expression. The parameters are the free names in order of
/// appearance, less built-ins and names that are only called.
class Program {
public:
  static constexpr std::string_view scriptEntry = "expression";

  /// Takes UTF-8, or UTF-16 with a byte-order mark. Throws an Error with its
  /// source line filled in.
  explicit Program(std::string_view text, const ParseOptions &options = {});

  bool isScript() const { return script; }
  const ast::Block &statements() const { return body; }

  /// The top-level functions, in order, less any that a later one replaces.
  const std::vector<const ast::Function *> &entries() const {
    return functions;
  }
  /// An empty name means the last. Throws an error that lists the entries.
  const ast::Function &entry(std::string_view name) const;

  /// The text in UTF-8, with "\n" ending each line.
  const std::string &text() const { return source; }
  /// Empty if the place is not in this program.
  std::string sourceLine(const SourceLocation &location) const;

  /// A run of lines that `#line` numbered from `firstLine`.
  struct Section {
    const std::string *file;
    uint32_t firstLine;
    size_t offset;
  };

private:
  std::string source;
  std::vector<Section> sections;
  std::unique_ptr<ast::Arena> arena;
  ast::Block body;
  std::vector<const ast::Function *> functions;
  bool script = false;
};

/// A node that was parsed alone, with the memory behind it.
template <typename Root> struct Fragment {
  std::unique_ptr<ast::Arena> arena;
  Root root;
};

/// Parses "x: float32[:, ::1]" or "axis: static = 1". Throws Error.
Fragment<ast::Parameter> parseParameter(std::string_view text);
/// Parses one expression, such as a static argument's "(0, 1)". Throws Error.
Fragment<const ast::Expression *> parseExpression(std::string_view text,
                                                  std::string file);
/// Parses the `def` or the `lambda` that a host has described. Throws Error.
Fragment<const ast::Function *> parseFunction(const Description &description);

} // namespace arrjit

#endif // ARRJIT_FRONTEND_PARSER_PROGRAM_H
