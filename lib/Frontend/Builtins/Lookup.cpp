// What names mean, and the errors for those that mean nothing.

#include "Builtins/Elementwise/Ufuncs.h"
#include "Core/Constructors.h"
#include "Core/Numbers.h"
#include "Core/OuterLists.h"
#include "Suggestions.h"
#include "Table.h"

#include "arrjit/Frontend/Builtins/Functions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

bool hasRow(std::string_view name) { return builtinTable().contains(name); }

std::optional<Value> findRow(Context &c, const std::string &name) {
  if (hasRow(name + "[]"))
    return BuiltinRef{name + "[]"};
  auto found = builtinTable().find(name);
  if (found == builtinTable().end())
    return std::nullopt;
  if (found->second[0].row->parameters == "=")
    return callBuiltin(c, {name}, {});
  return BuiltinRef{ufuncName(name).value_or(name)};
}

/// The rest of each row's name that starts with `prefix`, if it is one word.
std::vector<std::string> namesAfter(std::string_view prefix) {
  std::vector<std::string> names;
  for (const auto &row : builtinTable()) {
    llvm::StringRef name = row.first;
    if (name.consume_front(prefix) && !name.contains('.'))
      names.push_back(name.rtrim("()[]").str());
  }
  for (int kind = 0;
       prefix.empty() && kind <= static_cast<int>(ScalarKind::Complex128);
       ++kind)
    names.emplace_back(scalarName(static_cast<ScalarKind>(kind)));
  return names;
}

/// Names that would otherwise be taken for slips.
bool isMissingFromNumPy(llvm::StringRef name) {
  constexpr llvm::StringLiteral names =
      "broadcast nditer resize dtypes info isnat load save loadtxt";
  return llvm::is_contained(llvm::split(names, ' '), name);
}

/// The prefix of the rows that are the object's attributes.
std::optional<std::string> ownerOf(const Value &object) {
  if (typeOf(object))
    return "";
  if (object.is<Type>())
    return "dtype";
  if (object.is<std::string>())
    return "str";
  if (asObject(object, ObjectState::Kind::Dictionary))
    return "dict";
  if (const auto *tuple = object.as<Tuple>(); tuple && !tuple->isList)
    return "tuple";
  if (const auto *list = object.as<Tuple>();
      list ? list->isList : isPackedList(object))
    return "list";
  if (const auto *function = object.as<Function>();
      function && function->elementwise)
    return "elementwise";
  if (const auto *builtin = object.as<BuiltinRef>())
    return ufuncName(builtin->name) ? "ufunc" : builtin->name;
  return std::nullopt;
}

} // namespace

std::optional<Module> findModule(std::string_view name) {
  if (name == "np" || name == "numpy" || name == "arrjit")
    return Module{};
  constexpr llvm::StringLiteral modules =
      "linalg fft random scipy numba builtins math cmath itertools functools "
      "operator copy";
  if (llvm::is_contained(llvm::split(modules, ' '), llvm::StringRef(name)))
    return Module{std::string(name) + "."};
  return std::nullopt;
}

std::optional<Value> findBuiltin(Context &c, const std::string &name) {
  // Python's `max` takes the calls that suit it, and NumPy's the rest.
  if (hasRow("builtins." + name))
    return BuiltinRef{"builtins." + name + " " + name};
  if (std::optional<Value> row = findRow(c, name))
    return row;
  if (std::optional<Type> type = findType(c, name, false))
    return *type;
  if (std::optional<Module> module = findModule(name))
    return *module;
  return std::nullopt;
}

std::vector<std::string> namesIn(const Module &module) {
  return module.prefix.empty() ? std::vector<std::string>{}
                               : namesAfter(module.prefix);
}

Value moduleMember(Context &c, const Module &module, const std::string &name) {
  std::string path = module.prefix + name;
  if (std::optional<Value> row = findRow(c, path))
    return *row;
  if (module.prefix.empty() || module.prefix == "builtins.")
    if (std::optional<Type> type = findType(c, name, module.prefix.empty()))
      return *type;
  if (std::optional<Module> inner = findModule(path))
    return *inner;
  if (auto next = builtinTable().lower_bound(path + ".");
      next != builtinTable().end() && next->first.starts_with(path + "."))
    return Module{path + "."};

  // Other modules have many names that are missing here, and are alike.
  bool isComplete = module.prefix.empty() || module.prefix == "linalg." ||
                    module.prefix == "fft.";
  std::string hint = isMissingFromNumPy(path)
                         ? ""
                         : suggestion(name, namesAfter(module.prefix),
                                      isComplete ? Slips::Any : Slips::Swaps);
  if (isComplete || module.prefix == "random.")
    path = "numpy." + path;
  if (hint.empty())
    c.fail(ErrorKind::NotImplemented, "'" + path + "' is not supported");
  c.fail(ErrorKind::Attribute, "'" + path + "' is not known" + hint);
}

Value builtinMember(Context &c, const Value &object, const std::string &name) {
  if (const auto *tuple = object.as<Tuple>()) {
    size_t position = 0;
    for (llvm::StringRef field : llvm::split(tuple->fields, ' '))
      if (++position <= tuple->items().size() && field == name)
        return tuple->items()[position - 1];
  }
  // `copy` is a function of NumPy's, and a module of Python's.
  if (const auto *builtin = object.as<BuiltinRef>())
    if (std::optional<Module> module = findModule(builtin->name))
      return moduleMember(c, *module, name);
  std::vector<std::string> candidates;
  if (std::optional<std::string> owner = ownerOf(object)) {
    std::string path = *owner + "." + name;
    if (hasRow(path + "()"))
      return BuiltinRef{path + "()", std::make_shared<Value>(object)};
    if (hasRow(path))
      return callBuiltin(c, {path}, {{object}});
    candidates = namesAfter(*owner + ".");
  }
  // Only the host knows whether Python would have raised it too.
  if (c.binder && !c.tries.empty() && !object.is<BuiltinRef>() &&
      (ownerOf(object) || object.is<None>()) &&
      isMissingOnHost(c, object, name))
    c.raise("AttributeError",
            describe(object) + " has no attribute '" + name + "'");
  if (std::optional<Type> type = typeOf(object)) {
    if (isMissingFromNumPy(name))
      c.fail(ErrorKind::NotImplemented,
             "'numpy.ndarray." + name + "' is not supported");
    for (const Field &field : type->dtype.fields())
      candidates.insert(candidates.begin(), field.name);
  }
  c.fail(ErrorKind::Attribute, describe(object) + " has no attribute '" + name +
                                   "'" + suggestion(name, candidates));
}

void failUnknownName(Context &c, const std::string &name,
                     std::vector<std::string> variables) {
  if (isMissingFromNumPy(name))
    c.fail(ErrorKind::NotImplemented, "'numpy." + name + "' is not supported");
  if (name == "print")
    c.fail(ErrorKind::NotImplemented, "'print' needs a host that has one, such "
                                      "as Python: return the value instead");
  llvm::append_range(variables, namesAfter(""));
  llvm::append_range(variables, namesAfter("builtins."));
  c.fail(ErrorKind::Name,
         "name '" + name + "' is not defined" + suggestion(name, variables));
}

bool hasArrayAttribute(const std::string &name) {
  return hasRow("." + name) && name != "real" && name != "imag";
}

} // namespace arrjit::frontend

bool arrjit::isBuiltinName(std::string_view name) {
  using namespace frontend;
  // These are far more often variables. A script still has the built-in where
  // it only calls it, or takes a module's function.
  constexpr llvm::StringLiteral common =
      "step clamp poly roots insert require i0 kaiser callable fft random "
      "dict str type map filter sorted object super property format repr "
      "getattr setattr hasattr cmath itertools functools operator "
      "staticmethod classmethod issubclass errstate";
  if (llvm::is_contained(llvm::split(common, ' '), llvm::StringRef(name)))
    return false;
  std::string text(name);
  return hasRow(text) || hasRow(text + "[]") || hasRow("builtins." + text) ||
         pythonType(name) || DType::fromName(name) || findModule(name);
}
