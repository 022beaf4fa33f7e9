// Blocks, and the statements that do not branch.

#include "Access.h"
#include "Aliases.h"

#include "Builtins/WholeArray/Selection.h"
#include "Core/Arrays.h"
#include "Core/DynamicLists.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/Optionals.h"
#include "Core/OuterLists.h"
#include "Extern/Call.h"
#include "Interpreter.h"
#include "Masks.h"

#include "llvm/ADT/STLExtras.h"

#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {

namespace {

bool isParameter(const ast::Function *function, const std::string &name) {
  return function &&
         llvm::any_of(function->parameters, [&](const ast::Parameter &other) {
           return other.name == name;
         });
}

/// The name that a target such as `a[i].x` starts with, if any.
std::string rootOf(const ast::Expression &target) {
  if (const auto *access = target.as<ast::Subscript>())
    return rootOf(*access->object);
  if (const auto *access = target.as<ast::Attribute>())
    return rootOf(*access->object);
  return target.as<ast::Name>() ? target.as<ast::Name>()->id : "";
}

bool isSameView(const Array &a, const Array &b) {
  return a.storage == b.storage && a.shape == b.shape &&
         llvm::equal(a.parts, b.parts,
                     [](const Array::Part &p, const Array::Part &q) {
                       return p.leaf == q.leaf && p.map == q.map;
                     });
}

/// `name.shape = shape`. Arrays have no identity here, so this can only rebind
/// the name, and is refused where another might have seen the change.
void assignShape(Interpreter &c, Scope &scope, const ast::Function *function,
                 const ast::Expression &object, const Value &shape) {
  const auto *name = object.as<ast::Name>();
  Array array = toArray(c, c.evaluate(object));
  auto holds = [&](const auto &variable) {
    const Array *other = variable.second.template as<Array>();
    return other && isSameView(array, *other);
  };
  if (!name || !scope.variables.contains(name->id) ||
      llvm::count_if(scope.variables, holds) != 1 ||
      isParameter(function, name->id))
    c.fail(ErrorKind::NotImplemented,
           "'shape' can be set only through a local variable that is the "
           "array's one name; use reshape()");
  Array reshaped = toArray(c, c.call("reshape", {array, shape}));
  if (reshaped.storage != array.storage)
    c.fail(ErrorKind::Attribute, "Incompatible shape for in-place "
                                 "modification. Use `.reshape()` to make a "
                                 "copy with the desired shape.");
  scope.variables[name->id] = reshaped;
}

} // namespace

void Interpreter::execute(std::span<const ast::Statement *const> block) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  llvm::SaveAndRestore around(joinsAfter);
  llvm::SaveAndRestore began(statementPath, heap.path());
  ast::Position outer = builder.position;
  while (!block.empty()) {
    joinsAfter = block[0];
    builder.position = block[0]->position;
    countStep();
    std::visit([this](const auto &form) { run(form); }, block[0]->form);
    block = block.subspan(1);
    if (knownTruth(variable(flow::skipping)) != false && !block.empty()) {
      joinsAfter = block.back();
      unless(flow::skipping, [&] { execute(block); });
      break;
    }
  }
  builder.position = outer;
}

void Interpreter::executeIn(Scope &where, const ast::Block &block) {
  llvm::SaveAndRestore there(scope, &where);
  llvm::SaveAndRestore<std::vector<const ast::Function *>> noCall(callStack,
                                                                  {});
  where.path = heap.path();
  resume();
  execute(block);
}

Interpreter::Member Interpreter::memberOf(const ast::Expression &target) {
  if (const auto *access = target.as<ast::Subscript>()) {
    Value object = reference(*access->object);
    if (object.is<Object>())
      return {access->object, loaded(*this, object), evaluate(*access->index)};
    return {access->object, object,
            withoutInstances(*this,
                             unpackedIndex(*this, evaluate(*access->index)))};
  }
  const auto &access = *target.as<ast::Attribute>();
  Value object = reference(*access.object);
  if (object.is<Object>())
    return {access.object, object, access.name, /*isAttribute=*/true};
  if (!typeOf(object) || object.is<Host>() ||
      !namedPart(*this, object, access.name))
    fail(ErrorKind::Attribute, describe(object) + " has no field '" +
                                   access.name + "' to store into");
  return {access.object, object, access.name};
}

void Interpreter::noteStore(const ast::Expression &target, const Value &old,
                            const Value &changed) {
  if (old.identity && old.identity->mayBeOutside)
    fail(ErrorKind::Type,
         "this may be a part of a whole array, or the caller's list, which a "
         "store into it would not reach; store into that itself, or into a "
         "copy");
  heap.noteStore(old);
  // The list that a comprehension is making has no other name.
  if (std::string root = rootOf(target); !root.starts_with('.'))
    storeThroughAliases(*scope, old, changed, root);
}

void Interpreter::assign(const Member &member, const Value &value,
                         bool isStoredBack) {
  if (member.isAttribute)
    return setAttribute(*this, member.object, *member.key.as<std::string>(),
                        value);
  if (callMethod(*this, member.object, "__setitem__", {member.key, value}))
    return;
  std::optional<Value> changed =
      storeMember(*this, member.object, member.key, value);
  if (!changed) {
    if (member.object.is<Tuple>())
      noteStore(*member.base, member.object, member.object);
    else if (builder.inElementCode())
      storeIntoArray(*scope, member.object, rootOf(*member.base));
    return;
  }
  if (const auto *name = member.base->as<ast::Name>())
    requireOwnVariable(name->id, member.object);
  changed->identity = member.object.identity;
  if (isStoredBack && changed->is<Tuple>())
    keepMemories(*changed->as<Tuple>(), *member.object.as<Tuple>());
  noteStore(*member.base, member.object, *changed);
  if (member.base->as<ast::Subscript>())
    return assign(memberOf(*member.base), *changed, /*isStoredBack=*/true);
  assign(*member.base, *changed);
}

void Interpreter::requireOwnVariable(const std::string &name,
                                     const Value &object) {
  bool isOwn = isParameter(callStack.back(), name);
  if (isOwn)
    variable(flow::changedCopy) = None{};
  // The caller, or the enclosing function, would not see the change.
  if (!scope->variables.contains(name) || (isOwn && !isSingle(object)))
    fail(ErrorKind::Type, "cannot store into '" + name +
                              "', which is a copy; store into a variable of "
                              "this function and return that");
  if (!isOwn && isSingle(object) && !object.identity &&
      !isNeeded(joinsAfter, name))
    fail(ErrorKind::Type,
         "this store would be lost, since the vector '" + name +
             "' is a copy that is not read again; store through its array");
}

void Interpreter::unpack(const ast::Expressions &targets, const Value &value) {
  auto isStarred = [](const ast::Expression *target) {
    return target->as<ast::Starred>() != nullptr;
  };
  bool hasStar = llvm::any_of(targets, isStarred);
  auto wanted = std::ssize(targets) - (hasStar ? 1 : 0);
  Values items;
  if (hasStar || !typeOf(value)) {
    items = toItems(*this, value);
  } else {
    Expr length = lengthOf(*this, value);
    requireEqual(*this, length, wanted,
                 {ErrorKind::Value,
                  "expected {} values to unpack, got {}",
                  {wanted, length}});
    for (int64_t position = 0; position < wanted; ++position)
      items.push_back(
          loaded(*this, subscript(*this, value, Host::integer(position))));
  }
  auto spare = std::ssize(items) - wanted;
  if (spare < 0 || (spare > 0 && !hasStar))
    fail(ErrorKind::Value, "expected " + std::to_string(wanted) +
                               " values to unpack, got " +
                               std::to_string(items.size()));
  // A later item may be a view of what an earlier target stores into.
  Held held(*this, Tuple(std::move(items)));
  int64_t position = 0;
  for (const ast::Expression *target : targets) {
    Value now = held();
    auto next = now.as<Tuple>()->items().begin() + position;
    if (const auto *starred = target->as<ast::Starred>()) {
      assign(*starred->value, Tuple(Values(next, next + spare), true));
      position += spare;
    } else {
      assign(*target, subscript(*this, now, Host::integer(position++)));
    }
  }
}

void Interpreter::assign(const ast::Expression &target, const Value &value) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  ast::Position outer = std::exchange(builder.position, target.position);
  if (const auto *name = target.as<ast::Name>())
    bind(name->id, value);
  else if (const auto *sequence = target.as<ast::Sequence>())
    unpack(sequence->items, value);
  else if (const auto *access = target.as<ast::Attribute>();
           access && access->name == "shape" && !builder.inElementCode() &&
           !reference(*access->object).is<Object>())
    assignShape(*this, *scope, callStack.empty() ? nullptr : callStack.back(),
                *access->object, value);
  else if (access || target.as<ast::Subscript>())
    assign(memberOf(target), value);
  else
    fail(ErrorKind::Type, "cannot store into a temporary value");
  builder.position = outer;
}

void Interpreter::run(const ast::Assign &statement) {
  if (statement.targets.size() == 1 &&
      storeUnderMask(*this, *statement.targets[0], {}, *statement.value))
    return;
  // The value may be a view of what an earlier target stores into.
  llvm::SaveAndRestore apart(takenApart,
                             statement.targets[0]->as<ast::Sequence>()
                                 ? statement.value->as<ast::Call>()
                                 : nullptr);
  Value value = evaluate(*statement.value);
  if (statement.targets.size() == 1)
    return assign(*statement.targets[0], value);
  Held held(*this, value);
  for (const ast::Expression *target : statement.targets)
    assign(*target, held());
}

std::optional<Value> Interpreter::augment(const Value &old,
                                          const ast::AugmentedAssign &update) {
  if (isOptional(old)) {
    Value own = unwrapped(*this, old);
    return augment(own, update).value_or(own);
  }
  const auto *array = old.as<Array>();
  const auto *list = old.as<Tuple>();
  bool isList = list && list->isList;
  Value left = loaded(*this, old), right = evaluateAfter(left, *update.value);
  if (std::optional<Value> own = applyToObjects(
          *this, builtinFor(update.op), {left, right}, /*isInPlace=*/true))
    return identical(*own, left) ? std::nullopt : own;
  if (array && !array->isScalar)
    right = withoutInstances(*this, right);
  if (update.op == ast::BinaryOp::Add && !typeOf(unwrapped(*this, right)) &&
      (isDynamicList(old) ||
       (isList && (isDynamicList(right) || runsAsLoop(right))))) {
    call("list.extend()", {old, right});
    noteStore(*update.target, old, old);
    return std::nullopt;
  }
  // Unlike `+`, this extends a list by any iterable.
  if (isList && update.op == ast::BinaryOp::Add && !typeOf(right) &&
      !isPackedList(right))
    right = Tuple(toItems(*this, right), true);
  Value result = applyOperator(*this, update.op, left, right);
  if (!typeOf(result))
    requireOwnList(*this, old);
  if (array && !array->isScalar && !builder.inElementCode()) {
    storeResult(*this, *array, result, builtinFor(update.op));
    return std::nullopt;
  }
  if (isList && result.is<Tuple>() && !builder.inElementCode()) {
    requireStorable(*this, *list, result);
    list->items() = result.as<Tuple>()->items();
    noteStore(*update.target, old, old);
    return std::nullopt;
  }
  if (isList && result.is<Tuple>()) {
    std::get<Tuple>(result.form).serial = list->serial;
  } else if (shapeOf(old).empty()) {
    return result;
  } else {
    requireSameKind(*this, result, typeOf(old)->dtype, builtinFor(update.op));
    std::optional<Value> changed = storeMember(*this, old, Tuple({}), result);
    if (!changed) {
      storeIntoArray(*scope, old, rootOf(*update.target));
      return std::nullopt;
    }
    result = *changed;
  }
  result.identity = old.identity;
  noteStore(*update.target, old, result);
  return result;
}

/// Python stores the result back even where it has changed in place, which only
/// an object's own methods can notice.
void Interpreter::updateMember(const Member &member,
                               const ast::AugmentedAssign &update) {
  ObjectState &object = *member.object.as<Object>()->state;
  Value old = loaded(
      *this, member.isAttribute
                 ? attributeOf(member.object, *member.key.as<std::string>())
                 : subscript(*this, member.object, member.key));
  std::optional<Value> result = augment(old, update);
  bool isPlain = object.kind != ObjectState::Kind::Instance ||
                 (member.isAttribute && heap.load(*this, object, member.key));
  if (result || !isPlain)
    assign(member, result.value_or(old));
}

void Interpreter::run(const ast::AugmentedAssign &update) {
  if (const auto *name = update.target->as<ast::Name>()) {
    Value old = lookup(name->id);
    std::optional<Value> result =
        augment(old.is<Object>() ? loaded(*this, old) : old, update);
    if (result && !bindOutside(name->id, *result))
      variable(name->id) = *result;
    return;
  }
  if (storeUnderMask(*this, *update.target, update.op, *update.value))
    return;
  Member member = memberOf(*update.target);
  if (member.object.is<Object>())
    return updateMember(member, update);
  const auto *array = member.object.as<Array>();
  if (array && !builder.inElementCode() && isElementIndex(*array, member.key))
    return updateItem(*this, *array, member.key, builtinFor(update.op), [&] {
      return withoutInstances(*this, evaluate(*update.value));
    });
  Value old = subscript(*this, member.object, member.key);
  // A part of a local array reaches the aliases when it is stored back.
  if (member.object.is<Element>())
    old.identity.reset();
  std::optional<Value> result = augment(old, update);
  if (!result)
    return;
  // The item may be in the list twice, and has then changed there too.
  if (member.object.is<Tuple>() && (old.identity || old.is<Tuple>()))
    member.object = reference(*member.base);
  assign(member, *result, old.identity && result->identity == old.identity);
}

void Interpreter::run(const ast::Def &def) {
  bind(def.function->name, decorated(*def.function, define(*def.function)));
}

void Interpreter::run(const ast::Evaluate &statement) {
  evaluate(*statement.value);
  const auto *call = statement.value->as<ast::Call>();
  if (!call || !call->callee->as<ast::Name>())
    return;
  if (Value callee = evaluate(*call->callee); callee.is<Extern>())
    refuseLostOutputs(*this, *callee.as<Extern>(),
                      call->arguments.size() + call->keywords.size());
}

void Interpreter::run(const ast::Delete &statement) {
  Member member = memberOf(*statement.target);
  if (member.isAttribute)
    setAttribute(*this, member.object, *member.key.as<std::string>(),
                 std::nullopt);
  else if (member.object.is<Tuple>() && member.object.as<Tuple>()->isList &&
           isSingle(member.key))
    invoke(attributeOf(member.object, "pop"), {{member.key}});
  else if (!callMethod(*this, member.object, "__delitem__", {member.key}))
    fail(ErrorKind::Type, "cannot delete a part of " + describe(member.object));
}

} // namespace arrjit::frontend
