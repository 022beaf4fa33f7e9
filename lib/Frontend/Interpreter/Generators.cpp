// A `for` over a generator runs at each `yield`, and so inside the generator's
// loops and branches. Those join only their own function's variables, and the
// members of objects. So the variables that the loop carries are kept in an
// object meanwhile.

#include "Generators.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/Stores.h"
#include "Outer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {

/// It may have changed since it was first yielded.
static bool repeatsMutableItem(const Tuple &all) {
  std::set<const void *> seen;
  std::function<bool(const Value &)> repeats = [&](const Value &item) {
    if (const auto *tuple = item.as<Tuple>())
      return tuple->isList ? !seen.insert(tuple->shared.get()).second
                           : llvm::any_of(tuple->items(), repeats);
    if (const auto *array = item.as<Array>())
      return !array->isScalar && !array->isView &&
             !seen.insert(array->storage.get()).second;
    return item.is<Object>() && !seen.insert(item.as<Object>()->state).second;
  };
  return llvm::any_of(all.items(), repeats);
}

/// The members of the first so many objects.
static Values membersOf(Context &c, size_t count) {
  Values all;
  for (size_t number = 0; number < count; ++number) {
    ObjectState &object = c.heap.objects[number];
    for (const auto &member : llvm::make_second_range(object.members))
      all.push_back(c.heap.load(c, object, member.key).value_or(None{}));
  }
  return all;
}

void runAhead(Interpreter &c, const std::function<void()> &make) {
  std::vector<Buffer> buffers = c.speculation.arguments;
  // One that is not in memory yet gets a first store when it is put there.
  std::vector<std::shared_ptr<Storage>> values;
  for (const Scope *each = &c.currentScope(); each; each = each->caller)
    for (const Value &value : llvm::make_second_range(each->variables))
      if (const auto *array = value.as<Array>();
          array && array->storage->buffer)
        buffers.push_back(array->storage->buffer);
      else if (array)
        values.push_back(array->storage);
  auto countEffects = [&] {
    size_t count = c.outer ? c.outer->work.callbacks.size() : 0;
    for (const Buffer &buffer : buffers)
      count += storesInto(buffer).size();
    for (const std::shared_ptr<Storage> &storage : values)
      count +=
          storage->buffer && storesInto(storage->buffer).size() > 1 ? 1 : 0;
    return count;
  };
  size_t objects = c.heap.objects.size(), effects = countEffects();
  Values members = membersOf(c, objects);
  make();
  if (countEffects() != effects ||
      !llvm::equal(members, membersOf(c, objects), identical))
    c.fail(ErrorKind::NotImplemented,
           "these items are all made before the first is taken, so the stores "
           "and calls of the host that make them would be out of order; make "
           "them a list first");
}

Value itemsAhead(Context &c, const Value &generator) {
  Value all = c.call("builtins.list", {generator});
  if (all.is<Tuple>() && repeatsMutableItem(*all.as<Tuple>()))
    c.fail(ErrorKind::NotImplemented,
           "this generator yields one array or object again and again, so only "
           "a 'for' or a comprehension can take its items; yield a copy");
  return all;
}

bool Interpreter::runInsideGenerator(const ast::For &loop,
                                     const Value &iterable) {
  const auto *counted = iterable.as<Iterator>();
  if (counted && counted->kind != Iterator::Kind::Enumerate)
    return false;
  const ObjectState *generator =
      asObject(counted ? counted->sources.items()[0] : iterable,
               ObjectState::Kind::Generator);
  const ast::Function *function = scope->function;
  if (!generator || builder.inElementCode() || !function ||
      !function->globals.empty() || !function->nonlocals.empty())
    return false;
  ast::NameUses uses = ast::usesIn(ast::Block{joinsAfter});
  std::vector<std::string> captured = ast::usesIn(function->body).captured;
  if (uses.hasBreak || uses.hasReturn ||
      llvm::any_of(uses.bound, [&](const std::string &name) {
        return llvm::is_contained(captured, name);
      }))
    return false;

  // No program can spell this name.
  const std::string counter = "<count>";
  ObjectState &state = *makeDictionary(*this).state;
  std::vector<std::string> carried;
  for (const std::string &name : uses.bound)
    if (isNeeded(joinsAfter, name))
      carried.push_back(name);
  auto save = [&](Variables &variables) {
    for (const std::string &name : carried) {
      const Value *value = findVariable(variables, name);
      const Value *flag = findVariable(variables, flow::assigned(name));
      if (value)
        heap.store(*this, state, name, *value);
      heap.store(*this, state, flow::assigned(name),
                 flag ? *flag : Host::boolean(value != nullptr));
    }
  };
  auto restore = [&](Variables &variables) {
    for (const std::string &name : carried) {
      std::optional<Value> value = heap.load(*this, state, name);
      if (!value)
        continue;
      variables[name] = *value;
      Value flag = heap.load(*this, state, flow::assigned(name)).value();
      if (knownTruth(flag) != true)
        variables[flow::assigned(name)] = flag;
    }
  };
  save(scope->variables);
  for (const std::string &name : uses.bound) {
    scope->variables.erase(name);
    scope->variables.erase(flow::assigned(name));
  }
  if (counted)
    heap.store(*this, state, counter,
               Host::integer(toInteger(*this, counted->sources.items()[1])));

  Scope *home = scope;
  auto take = [&](Value item) {
    if (counted) {
      Value count = heap.load(*this, state, counter).value();
      item = Tuple({count, item});
      heap.store(*this, state, counter,
                 Host::integer(toInteger(*this, count) + 1));
    }
    Scope &inner = scopes.emplace_back(Scope{home, {}, scope});
    inner.function = function;
    inner.path = heap.path();
    inner.firstMemory = home->firstMemory;
    for (const auto &[name, value] : home->variables)
      if (!flow::isFlow(name) || flow::isAssignedFlag(name))
        inner.variables.emplace(name, value);
    llvm::SaveAndRestore inside(scope, &inner);
    restore(inner.variables);
    resume();
    assign(*loop.target, item);
    execute(loop.body);
    save(inner.variables);
  };
  runGenerator(*generator, take, /*takesAnywhere=*/true);
  restore(scope->variables);
  return true;
}

} // namespace arrjit::frontend
