#include "Walk.h"

#include "Lexer.h"

#include <algorithm>
#include <unordered_set>

namespace arrjit {
namespace {

using namespace ast;

enum class Role : uint8_t { Value, Target, Callee };

/// A statement or an expression, and what its parent does with it.
struct Visit {
  const Statement *statement = nullptr;
  const Expression *expression = nullptr;
  Role role = Role::Value;
  unsigned depth = 0;

  template <typename Form> const Form *inExpression() const {
    return expression ? expression->as<Form>() : nullptr;
  }
  template <typename Form> const Form *inStatement() const {
    return statement ? statement->as<Form>() : nullptr;
  }

  const Function *function() const {
    if (const auto *def = inStatement<Def>())
      return def->function;
    if (const auto *type = inStatement<Class>())
      return type->definition;
    const auto *lambda = inExpression<Lambda>();
    return lambda ? lambda->function : nullptr;
  }

  /// The name that this node itself binds, or nothing.
  std::string_view boundName() const {
    if (statement && function())
      return function()->name;
    if (const auto *binding = inStatement<Import>())
      return binding->name;
    const auto *name = inExpression<Name>();
    return name && role == Role::Target ? name->id : std::string_view();
  }
};

/// Lists the children of each form as they are written, except that a name is
/// bound after its value is read.
struct Children {
  std::vector<Visit> &list;
  Visit parent;

  void add(const Expression *child, Role role = Role::Value) {
    if (child)
      list.push_back({nullptr, child, role, parent.depth + 1});
  }
  void add(const Expressions &children, Role role = Role::Value) {
    for (const Expression *child : children)
      add(child, role);
  }
  void add(const Block &block) {
    for (const Statement *child : block)
      list.push_back({child, nullptr, Role::Value, parent.depth + 1});
  }
  void add(const Function &function) {
    add(function.decorators, Role::Callee);
    for (const Parameter &parameter : function.parameters)
      addAll(parameter.annotation, parameter.defaultValue);
    addAll(function.returns, function.body);
  }
  template <typename... Parts> void addAll(const Parts &...parts) {
    (add(parts), ...);
  }

  template <typename Leaf> void operator()(const Leaf &) {}
  void operator()(const Unary &n) { add(n.operand); }
  void operator()(const Binary &n) { addAll(n.left, n.right); }
  void operator()(const Logical &n) { addAll(n.left, n.right); }
  void operator()(const Compare &n) { add(n.operands); }
  void operator()(const Conditional &n) {
    addAll(n.then, n.condition, n.otherwise);
  }
  void operator()(const Starred &n) { add(n.value, parent.role); }
  void operator()(const Call &n) {
    add(n.callee, Role::Callee);
    add(n.arguments);
    for (const Keyword &keyword : n.keywords)
      add(keyword.value);
  }
  void operator()(const Attribute &n) { add(n.object); }
  void operator()(const Subscript &n) { addAll(n.object, n.index); }
  void operator()(const Slice &n) { addAll(n.start, n.stop, n.step); }
  void operator()(const Sequence &n) { add(n.items, parent.role); }
  void operator()(const Comprehension &n) {
    for (const Comprehension::Clause &clause : n.clauses) {
      add(clause.iterable);
      add(clause.target, Role::Target);
      add(clause.conditions);
    }
    add(n.element);
  }
  void operator()(const Lambda &n) { add(*n.function); }
  void operator()(const Dictionary &n) { addAll(n.keys, n.values); }
  void operator()(const Set &n) { add(n.items); }
  void operator()(const Named &n) {
    add(n.value);
    add(n.target, Role::Target);
  }
  void operator()(const Formatted &n) {
    for (const Formatted::Part &part : n.parts)
      add(part.field);
  }

  void operator()(const Def &n) { add(*n.function); }
  void operator()(const Evaluate &n) { add(n.value); }
  void operator()(const Assign &n) {
    Expressions later;
    for (const Expression *target : n.targets) {
      if (target->as<Subscript>() || target->as<Attribute>())
        add(target);
      else
        later.push_back(target);
    }
    add(n.value);
    add(later, Role::Target);
  }
  void operator()(const AugmentedAssign &n) {
    addAll(n.target, n.value);
    if (n.target->as<Name>())
      add(n.target, Role::Target);
  }
  void operator()(const If &n) { addAll(n.condition, n.then, n.otherwise); }
  void operator()(const While &n) { addAll(n.condition, n.body); }
  void operator()(const For &n) {
    add(n.iterable);
    add(n.target, Role::Target);
    add(n.body);
  }
  void operator()(const Return &n) { add(n.value); }
  void operator()(const Assert &n) { addAll(n.condition, n.message); }
  void operator()(const Class &n) {
    add(n.bases, Role::Callee);
    add(*n.definition);
  }
  void operator()(const Try &n) {
    add(n.body);
    for (const Try::Handler &handler : n.handlers) {
      add(handler.target, Role::Target);
      add(handler.body);
    }
    addAll(n.otherwise, n.last);
  }
  void operator()(const With &n) {
    add(n.context);
    add(n.target, Role::Target);
    add(n.body);
  }
  void operator()(const Delete &n) { add(n.target); }
  void operator()(const Yield &n) { add(n.value); }
};

/// Visits parents first. `visit` says whether to go on to the children.
template <typename Root>
void walk(const Root &root, const std::function<bool(const Visit &)> &visit) {
  std::vector<Visit> pending;
  Children{pending, {}}.add(root);
  std::ranges::reverse(pending);
  while (!pending.empty()) {
    Visit node = pending.back();
    pending.pop_back();
    if (!visit(node))
      continue;
    auto siblings = static_cast<ptrdiff_t>(pending.size());
    if (node.statement)
      std::visit(Children{pending, node}, node.statement->form);
    else
      std::visit(Children{pending, node}, node.expression->form);
    std::reverse(pending.begin() + siblings, pending.end());
  }
}

/// Whether a call gives an iterator over its arguments.
bool isLazy(const Call &call) {
  const auto *name = call.callee->as<Name>();
  return name && (name->id == "zip" || name->id == "enumerate");
}

bool checkLevel(const Visit &node) {
  if (node.depth > limits::treeDepth)
    parser::fail(node.statement ? node.statement->position
                                : node.expression->position,
                 "this chain of operations is too long: the limit is " +
                     std::to_string(limits::treeDepth),
                 ErrorKind::Limit);
  return true;
}

/// The names that are bound at a point of the walk.
class Scopes {
public:
  explicit Scopes(const Block &block) {
    for (std::string &name : assignedNames(block))
      everyTopLevelName.insert(std::move(name));
  }

  void enter(const Visit &node) {
    while (scopes.back().depth >= node.depth)
      scopes.pop_back();
    if (std::string_view name = node.boundName(); !name.empty())
      bind(name);
    if (const Function *function = node.function()) {
      scopes.push_back({node.depth, true});
      for (const Parameter &parameter : function->parameters)
        bind(parameter.name);
      for (const std::string &name : assignedNames(function->body))
        bind(name);
    } else if (node.inExpression<Comprehension>()) {
      scopes.push_back({node.depth, scopes.back().runsLater});
    }
  }

  bool isBound(const std::string &name) const {
    return (scopes.back().runsLater && everyTopLevelName.contains(name)) ||
           std::ranges::any_of(scopes, [&](const Scope &scope) {
             return scope.names.contains(name);
           });
  }

  void bindAtTop(const std::string &name) { scopes.front().names.insert(name); }

private:
  struct Scope {
    unsigned depth = 0;
    bool runsLater = false;
    std::unordered_set<std::string> names;
  };

  void bind(std::string_view name) { scopes.back().names.emplace(name); }

  std::vector<Scope> scopes{1};
  std::unordered_set<std::string> everyTopLevelName;
};

} // namespace

std::vector<std::string> ast::assignedNames(const Block &block) {
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  walk(block, [&](const Visit &node) {
    std::string_view name = node.boundName();
    if (!name.empty() && seen.insert(name).second)
      names.emplace_back(name);
    return !node.function() && !node.inExpression<Comprehension>();
  });
  return names;
}

NameUses ast::usesIn(const Block &block) {
  NameUses uses{.bound = assignedNames(block)};
  std::optional<unsigned> functionDepth;
  // A generator runs later, like a function, unless a call goes through it.
  std::unordered_set<const Expression *> consumed;
  walk(block, [&](const Visit &node) {
    if (functionDepth >= node.depth)
      functionDepth.reset();
    if (const auto *call = node.inExpression<Call>(); call && !isLazy(*call))
      consumed.insert(call->arguments.begin(), call->arguments.end());
    const auto *generator = node.inExpression<Comprehension>();
    if (!functionDepth &&
        (node.function() || (generator && !generator->isList &&
                             !consumed.contains(node.expression))))
      functionDepth = node.depth;
    const auto *name = node.inExpression<Name>();
    if (name && node.role != Role::Target) {
      uses.read.push_back(name->id);
      if (functionDepth)
        uses.captured.push_back(name->id);
    }
    // An `and` may pass it by, and so keep the old value.
    if (const auto *named = node.inExpression<Named>())
      uses.read.push_back(named->target->as<Name>()->id);
    if (const auto *access = node.inExpression<Attribute>();
        access && access->name == "append" && access->object->as<Name>())
      uses.appended.push_back(access->object->as<Name>()->id);
    Expressions targets;
    if (const auto *assignment = node.inStatement<Assign>())
      targets = assignment->targets;
    else if (const auto *update = node.inStatement<AugmentedAssign>())
      targets = {update->target};
    else if (node.expression && node.role == Role::Target)
      targets = {node.expression};
    for (const Expression *target : targets)
      uses.storesIntoItems |=
          target->as<Subscript>() || target->as<Attribute>();
    uses.hasLoops |= node.inStatement<For>() || node.inStatement<While>();
    uses.hasBreak |= node.inStatement<Break>() != nullptr;
    uses.hasReturn |= !functionDepth && node.inStatement<Return>();
    return true;
  });
  return uses;
}

NameUses ast::usesIn(const Expression *expression, bool isTarget) {
  Statement holder;
  if (isTarget)
    holder.form = Assign{{expression}, nullptr};
  else
    holder.form = Evaluate{expression};
  return usesIn(Block{&holder});
}

void parser::checkDepth(const Block &block) { walk(block, checkLevel); }

void parser::checkDepth(const Expression *expression) {
  walk(expression, checkLevel);
}

std::vector<Parameter>
parser::freeNames(const Block &block,
                  const std::function<bool(std::string_view)> &isBuiltin) {
  std::vector<Parameter> names;
  Scopes scopes(block);
  walk(block, [&](const Visit &node) {
    scopes.enter(node);
    if (const auto *access = node.inExpression<Attribute>())
      if (const auto *owner = access->object->as<Name>();
          owner && !scopes.isBound(owner->id) &&
          isBuiltin(owner->id + "." + access->name))
        return false;
    const auto *name = node.inExpression<Name>();
    if (name && node.role == Role::Value && !scopes.isBound(name->id)) {
      scopes.bindAtTop(name->id);
      if (!isBuiltin(name->id))
        names.push_back({name->id, node.expression->position});
    }
    return true;
  });
  return names;
}

} // namespace arrjit
