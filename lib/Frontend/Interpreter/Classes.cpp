// Classes that a program defines, and its generators.

#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Generators.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {

void Interpreter::run(const ast::Class &statement) {
  const ast::Function &definition = *statement.definition;
  Object type = heap.make(*this, ObjectState::Kind::Class);
  type->name = definition.name;
  for (const Value &base : evaluateAll(statement.bases)) {
    if (base.is<BuiltinRef>() &&
        base.as<BuiltinRef>()->name.starts_with("builtins.object"))
      continue;
    ObjectState *own = asObject(base, ObjectState::Kind::Class);
    if (!own || type->type || !own->outer.description.names.empty())
      fail(
          ErrorKind::NotImplemented,
          "a class in compiled code may have one base, which is a plain class");
    type->type = own;
  }
  Scope &body = scopes.emplace_back(Scope{scope, {}, scope});
  executeIn(body, definition.body);
  // A method sees the names around its class, and not those in it.
  for (const auto &[name, value] :
       std::exchange(body.variables, {{"__class__", type}}))
    if (!flow::isFlow(name))
      heap.store(*this, *type.state, name, value);
  bind(definition.name, decorated(definition, type));
}

Value Interpreter::superHere() {
  const Scope *call = scope;
  while (call && !call->function)
    call = call->parent;
  if (!call || call->function->parameters.empty())
    fail(ErrorKind::Type, "super() needs its arguments outside a method");
  return heap.make(
      *this, ObjectState::Kind::Super,
      {lookup("__class__"), lookup(call->function->parameters[0].name)});
}

// A generator is not suspended. What takes its items runs inside it instead.
void Interpreter::runGenerator(const ObjectState &generator,
                               const std::function<void(const Value &)> &take,
                               bool takesAnywhere) {
  auto &state = heap.objects[generator.number];
  if (state.parts.empty())
    fail(ErrorKind::NotImplemented,
         "a generator can be gone through only once");
  if (state.path != heap.path())
    failUnlessUnrolled(
        ErrorKind::NotImplemented,
        "a generator cannot be taken into a loop or a branch on data");
  Values parts = std::exchange(state.parts, {});
  const Consumer own{take,           takesAnywhere ? nullptr : scope,
                     heap.path(),    consumer,
                     callStack,      joinsAfter,
                     builder.caller, builder.note};
  llvm::SaveAndRestore current(consumer, &own);
  runBody(*parts[0].as<Function>(), Values(parts.begin() + 1, parts.end()));
}

void Interpreter::run(const ast::Yield &statement) {
  Value item = statement.value ? evaluate(*statement.value) : None{};
  const Consumer &own = *consumer;
  if (own.scope && heap.path() != own.path)
    failUnlessUnrolled(ErrorKind::NotImplemented,
                       "the number of a generator's items must be known when "
                       "the program is compiled");
  llvm::SaveAndRestore there(scope, own.scope ? own.scope : scope);
  llvm::SaveAndRestore outer(consumer, own.outer);
  llvm::SaveAndRestore stack(callStack, own.callStack);
  llvm::SaveAndRestore joins(joinsAfter, own.joinsAfter);
  llvm::SaveAndRestore blame(builder.caller, own.blame);
  llvm::SaveAndRestore note(builder.note, own.note);
  // The generator's own `try` does not surround the consumer.
  llvm::SaveAndRestore<std::vector<uint64_t>> uncaught(tries, {});
  own.take(item);
}

Values Interpreter::drain(const Object &generator) {
  Values items;
  runGenerator(*generator.state,
               [&](const Value &item) { items.push_back(item); });
  return items;
}

void Interpreter::runOverGenerator(const ast::For &loop,
                                   const ObjectState &generator) {
  try {
    runGenerator(generator, [&](const Value &item) {
      assign(*loop.target, item);
      execute(loop.body);
      endIteration();
      std::optional<bool> hasLeft = knownTruth(variable(flow::leaving));
      if (!hasLeft)
        fail(ErrorKind::NotImplemented,
             "a loop over a generator cannot end on a condition of the data");
      if (*hasLeft)
        throw GeneratorLeft();
    });
  } catch (const GeneratorLeft &) {
    builder.position = loop.iterable->position;
  }
  endLoop();
}

} // namespace arrjit::frontend
