// The syntax tree, which follows Python's. Includes no LLVM header.

#ifndef ARRJIT_FRONTEND_PARSER_AST_H
#define ARRJIT_FRONTEND_PARSER_AST_H

#include "arrjit/Support/Error.h"

#include <deque>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace arrjit::ast {

/// Where a node is: its operator if it has one, and otherwise its start.
struct Position {
  const std::string *file = nullptr;
  uint32_t line = 0;
  uint32_t column = 0;

  SourceLocation location() const { return {file ? *file : "", line, column}; }
};

struct Expression;
struct Statement;
struct Function;
using Expressions = std::vector<const Expression *>;
using Block = std::vector<const Statement *>;

/// A node that is one of several `Forms`.
template <typename... Forms> struct Node {
  Position position;
  std::variant<Forms...> form;

  template <typename Form> const Form *as() const {
    return std::get_if<Form>(&form);
  }
};

//===----------------------------------------------------------------------===//
// Expressions
//===----------------------------------------------------------------------===//

enum class UnaryOp : uint8_t { Plus, Minus, Invert, Not };

enum class BinaryOp : uint8_t {
  Add,
  Subtract,
  Multiply,
  MatMul,
  Divide,
  FloorDivide,
  Modulo,
  Power,
  LeftShift,
  RightShift,
  BitAnd,
  BitOr,
  BitXor,
};

enum class CompareOp : uint8_t {
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Is,
  IsNot,
  In,
  NotIn,
};

/// As in program text: "//", "is not".
std::string_view spelling(UnaryOp op);
std::string_view spelling(BinaryOp op);
std::string_view spelling(CompareOp op);

struct Name {
  /// In an annotation it may be several words: "unsigned char".
  std::string id;
};

struct None {};
struct Ellipsis {};

struct Bool {
  bool value = false;
};

/// Not negative, and of any size.
struct Integer {
  std::string digits; ///< With no prefix or underscores.
  unsigned radix = 10;
};

struct Float {
  double value = 0;
  bool imaginary = false;
};

struct String {
  std::string value;
};

struct Unary {
  UnaryOp op;
  const Expression *operand;
};

struct Binary {
  BinaryOp op;
  const Expression *left;
  const Expression *right;
};

/// `and` or `or`.
struct Logical {
  bool isAnd;
  const Expression *left;
  const Expression *right;
};

/// `a < b <= c` has three operands and two ops.
struct Compare {
  std::vector<CompareOp> ops;
  Expressions operands;
};

struct Conditional {
  const Expression *condition;
  const Expression *then;
  const Expression *otherwise;
};

/// `*value`, among a call's arguments or the items of a tuple or list.
struct Starred {
  const Expression *value;
};

/// `**value` has no name.
struct Keyword {
  std::string name;
  const Expression *value;
};

struct Call {
  const Expression *callee;
  Expressions arguments;
  std::vector<Keyword> keywords;
};

struct Attribute {
  const Expression *object;
  std::string name;
};

/// The index of `a[i, j]` is a tuple.
struct Subscript {
  const Expression *object;
  const Expression *index;
};

/// A part that was left out is null.
struct Slice {
  const Expression *start = nullptr;
  const Expression *stop = nullptr;
  const Expression *step = nullptr;
};

/// A tuple or a list.
struct Sequence {
  Expressions items;
  bool isList = false;
};

/// A list comprehension, or a generator expression.
struct Comprehension {
  struct Clause {
    const Expression *target;
    const Expression *iterable;
    Expressions conditions;
  };
  const Expression *element;
  std::vector<Clause> clauses; ///< Outermost first.
  bool isList = true;
};

/// The function's body is one `return`.
struct Lambda {
  const Function *function;
};

/// `**value` has a null key. So has a comprehension, as a list of pairs.
struct Dictionary {
  Expressions keys, values;
};

/// A comprehension is one starred item.
struct Set {
  Expressions items;
};

/// `target := value`. The target is a name.
struct Named {
  const Expression *target;
  const Expression *value;
};

/// An f-string.
struct Formatted {
  struct Part {
    /// What a field has after its expression, as in "!r:>8", or plain text.
    std::string text;
    const Expression *field = nullptr;
  };
  std::vector<Part> parts;
};

/// Python that is an error only where it is reached.
struct Unsupported {
  std::string problem;
};

struct Expression
    : Node<Name, None, Ellipsis, Bool, Integer, Float, String, Unary, Binary,
           Logical, Compare, Conditional, Starred, Call, Attribute, Subscript,
           Slice, Sequence, Comprehension, Lambda, Dictionary, Formatted, Set,
           Named, Unsupported> {};

//===----------------------------------------------------------------------===//
// Statements
//===----------------------------------------------------------------------===//

struct Parameter {
  std::string name;
  Position position;
  const Expression *annotation = nullptr;
  const Expression *defaultValue = nullptr;
  bool keywordOnly = false;
  /// Written `name: static`, which leaves `annotation` null.
  bool isStatic = false;
  /// 1 for `*rest`, and 2 for `**more`.
  int stars = 0;
};

struct Function {
  std::string name;
  Position position;
  Expressions decorators;
  std::vector<Parameter> parameters;
  const Expression *returns = nullptr;
  Block body;
  /// The names that it binds for itself, and those that it declares otherwise.
  std::vector<std::string> locals, globals, nonlocals;
  bool isGenerator = false;
};

struct Def {
  const Function *function;
};

/// Its body runs like a function's, whose variables become the members.
struct Class {
  const Function *definition;
  Expressions bases;
};

/// An expression on its own. Docstrings and `pass` leave no statement.
struct Evaluate {
  const Expression *value;
};

/// `a = b = value`. A target is a name, attribute or subscript, or a sequence
/// of targets, of which one may be starred. An annotation is dropped.
struct Assign {
  Expressions targets;
  const Expression *value;
};

struct AugmentedAssign {
  BinaryOp op;
  const Expression *target;
  const Expression *value;
};

/// `elif` is an `If` alone in `otherwise`.
struct If {
  const Expression *condition;
  Block then;
  Block otherwise;
};

struct While {
  const Expression *condition;
  Block body;
};

struct For {
  const Expression *target;
  const Expression *iterable;
  Block body;
};

/// These two occur only in a loop, and `Return` only in a function.
struct Break {};
struct Continue {};

struct Return {
  const Expression *value = nullptr;
};

/// `raise` is an assertion of False, with its own class of error.
struct Assert {
  const Expression *condition;
  const Expression *message = nullptr;
  /// A bare `raise` has none.
  std::string className = "AssertionError";
  const Expression *raised = nullptr;
};

struct Try {
  struct Handler {
    /// The last word of each class's name. None means any.
    std::vector<std::string> classNames;
    const Expression *target = nullptr;
    Block body;
    /// A class or a tuple of them.
    const Expression *classes = nullptr;
  };
  Block body;
  std::vector<Handler> handlers;
  Block otherwise, last;
};

struct With {
  const Expression *context;
  const Expression *target = nullptr;
  Block body;
};

/// Of an item or an attribute.
struct Delete {
  const Expression *target;
};

struct Yield {
  const Expression *value = nullptr;
};

/// Binds `name` to what a dotted path leads to: `from numpy import sin as s`
/// has the path {"numpy", "sin"}. `from numpy import *` has {"numpy"} and no
/// name.
struct Import {
  std::vector<std::string> path;
  std::string name;
  /// How much of the path is a module. A relative one starts with its dots.
  std::string module;
};

struct Statement
    : Node<Def, Evaluate, Assign, AugmentedAssign, If, While, For, Break,
           Continue, Return, Assert, Import, Class, Try, With, Delete, Yield> {
};

/// Owns nodes side by side, so that freeing a deep tree does not recurse.
struct Arena {
  std::deque<Expression> expressions;
  std::deque<Statement> statements;
  std::deque<Function> functions;
  std::deque<std::string> files;
};

/// The names that a block binds, once each and in order. Those local to a
/// nested function or a comprehension do not count.
std::vector<std::string> assignedNames(const Block &block);

/// What some code does with names. `bound` is as assignedNames() gives it.
struct NameUses {
  std::vector<std::string> read, bound;
  /// Those that nested functions and generators read, perhaps later.
  std::vector<std::string> captured;
  /// Those of `read` that are the list in `name.append`, once for each time.
  std::vector<std::string> appended;
  /// Whether it assigns to a subscript or an attribute.
  bool storesIntoItems = false;
  bool hasLoops = false;
  bool hasBreak = false;
  bool hasReturn = false;
};
NameUses usesIn(const Block &block);
NameUses usesIn(const Expression *expression, bool isTarget = false);

} // namespace arrjit::ast

#endif // ARRJIT_FRONTEND_PARSER_AST_H
