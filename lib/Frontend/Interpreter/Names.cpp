// What a name means: a variable, one of the host's, or a built-in.

#include "Access.h"
#include "Builtins/Lookup.h"
#include "Core/Objects.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using Ask = Question::Kind;

/// What holds one of the outer names of the host's function or script.
ObjectState &holderOf(Context &c, const Scope &around,
                      const std::string &name) {
  bool isInClosure = llvm::is_contained(llvm::split(around.closure, ' '),
                                        llvm::StringRef(name));
  std::optional<Value> holder =
      c.askHost({Ask::Scope, around.outer, isInClosure ? quoted(name) : ""});
  if (!holder)
    c.fail(ErrorKind::Name, "the host has no scope for '" + name + "'");
  return *holder->as<Object>()->state;
}

/// The scope at which the search for a name starts.
Scope *firstScopeFor(Scope *scope, const std::string &name) {
  for (Scope *each = scope; each; each = each->parent) {
    if (each->variables.contains(name))
      break;
    if (!each->function || !llvm::is_contained(each->function->globals, name))
      continue;
    while (each->parent)
      each = each->parent;
    return each;
  }
  return scope;
}

} // namespace

std::optional<Value> Interpreter::findVariableOrOuter(const std::string &name,
                                                      bool &isLocal) {
  for (const Scope *each = firstScopeFor(scope, name); each;
       each = each->parent) {
    if (const Value *found = findVariable(each->variables, name)) {
      usable(*this, *found, "'" + name + "'");
      requireAssigned(*each, name);
      return *found;
    }
    isLocal =
        each->isPython && each->function &&
        (llvm::is_contained(each->function->locals, name) ||
         llvm::is_contained(llvm::map_range(each->function->parameters,
                                            std::mem_fn(&ast::Parameter::name)),
                            name));
    if (isLocal)
      break;
    if (each->outer != noAnswer)
      if (std::optional<Value> value =
              heap.load(*this, holderOf(*this, *each, name), name))
        return usable(*this, *value, "'" + name + "'");
  }
  return std::nullopt;
}

Value Interpreter::lookup(const std::string &name) {
  bool isLocal = false;
  if (std::optional<Value> value = findVariableOrOuter(name, isLocal))
    return *value;
  if (std::optional<Value> builtin =
          isLocal ? std::nullopt : findBuiltin(*this, name)) {
    // In Python a bare `sum` is never NumPy's.
    if (auto *own = std::get_if<BuiltinRef>(&builtin->form);
        own && scope->isPython)
      own->name = llvm::StringRef(own->name).split(' ').first;
    return *builtin;
  }
  noteUnboundName(name);
  if (std::optional<Value> module =
          binder && !isLocal
              ? askHost({Ask::Module, noAnswer, quoted("builtins")})
              : std::nullopt;
      module && (scope->isPython || scope->isPrelude || name == "print"))
    if (std::optional<Value> value = findAttribute(*this, *module, name))
      return *value;
  std::vector<std::string> known;
  for (const Scope *each = scope; each; each = each->parent)
    for (const std::string &other : llvm::make_first_range(each->variables))
      if (!other.starts_with("<"))
        known.push_back(other);
  try {
    failUnknownName(*this, name, known);
  } catch (const Error &error) {
    if (!scope->isPython || isLocal)
      throw;
    failIfReached(error.kind, error.message);
  }
}

bool Interpreter::bindOutside(const std::string &name, const Value &value) {
  const ast::Function *function = scope->function;
  if (!function || !(llvm::is_contained(function->globals, name) ||
                     llvm::is_contained(function->nonlocals, name)))
    return false;
  Scope *owner = firstScopeFor(scope, name);
  while (
      owner->parent && !owner->variables.contains(name) &&
      !(owner->function && llvm::is_contained(owner->function->locals, name)))
    owner = owner->parent;
  if (owner->outer != noAnswer && !owner->variables.contains(name)) {
    heap.store(*this, holderOf(*this, *owner, name), name, value);
    return true;
  }
  // Only the variables of the function that opened a path are joined.
  if (builder.inElementCode() ||
      (heap.path() != owner->path && !heap.isOpenIn(owner->variables)))
    failUnlessUnrolled(
        ErrorKind::Type,
        "'" + name +
            "' belongs to an enclosing function, and cannot "
            "change under this function's loop or branch on data");
  owner->variables[name] = value;
  owner->variables.erase(flow::assigned(name));
  return true;
}

Value Interpreter::importFromHost(const ast::Import &statement) {
  const Scope *around = scope;
  while (around->parent)
    around = around->parent;
  auto load = [&](const std::string &module) {
    return askHost({Ask::Module, around->outer, quoted(module)});
  };
  std::optional<Value> found = load(statement.module);
  if (!found)
    raise("ModuleNotFoundError", "No module named " + quoted(statement.module));
  std::string path =
      statement.path.size() == 2 && statement.path[0].ends_with(".")
          ? statement.path[0] + statement.path[1]
          : llvm::join(statement.path, ".");
  if (path == statement.module)
    return *found;
  std::optional<Value> member;
  if (path.size() > statement.module.size())
    member = findAttribute(*this, *found, statement.path.back());
  if (!member)
    member = load(path);
  if (!member)
    raise("ImportError", "cannot import name " + quoted(statement.path.back()));
  return *member;
}

void Interpreter::run(const ast::Import &statement) {
  if (scope->isPython)
    return bind(statement.name, importFromHost(statement));
  // What cannot be imported is an error only if it is used.
  Value value = Unusable{"comes from '" + llvm::join(statement.path, ".") +
                         "', which is not supported"};
  try {
    std::optional<Value> found = findModule(statement.path[0]);
    for (const std::string &name : llvm::drop_begin(statement.path))
      found = found && found->is<Module>()
                  ? std::optional(attribute(*this, *found, name))
                  : std::nullopt;
    if (found && (found->is<Module>() || statement.path.size() > 1))
      value = *found;
  } catch (const Error &error) {
    value = Unusable{"cannot be imported: " + error.message};
  }
  if (!statement.name.empty())
    variable(statement.name) = value;
  else if (const auto *module = value.as<Module>())
    for (const std::string &name : namesIn(*module))
      variable(name) = moduleMember(*this, *module, name);
}

} // namespace arrjit::frontend
