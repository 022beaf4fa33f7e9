// `raise`, `assert`, `try` and `with`. A `try` catches only what is sure to be
// raised, so that its outcome is known now.

#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Operators.h"
#include "Core/Text.h"
#include "Generators.h"
#include "Interpreter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

constexpr std::pair<std::string_view, std::string_view> baseClasses[] = {
    {"ArithmeticError", ""},
    {"AssertionError", ""},
    {"AttributeError", ""},
    {"Exception", ""},
    {"FloatingPointError", "ArithmeticError"},
    {"ImportError", ""},
    {"IndexError", "LookupError"},
    {"KeyError", "LookupError"},
    {"LinAlgError", "ValueError"},
    {"LookupError", ""},
    {"ModuleNotFoundError", "ImportError"},
    {"NameError", ""},
    {"NotImplementedError", "RuntimeError"},
    {"OverflowError", "ArithmeticError"},
    {"RuntimeError", ""},
    {"StopIteration", ""},
    {"TypeError", ""},
    {"ValueError", ""},
    {"ZeroDivisionError", "ArithmeticError"}};

/// Nothing if that depends on the bases of a class that is not Python's own.
std::optional<bool> catches(const ast::Try::Handler &handler,
                            std::string_view raised) {
  auto find = [](std::string_view name) {
    return std::ranges::find(baseClasses, name,
                             [](const auto &each) { return each.first; });
  };
  const auto *own = find(raised);
  bool isKnown = own != std::end(baseClasses);
  if (handler.classNames.empty())
    return true;
  for (const std::string &name : handler.classNames) {
    if (name == raised || name == "BaseException" ||
        (own != std::end(baseClasses) &&
         (name == "Exception" || name == own->second)) ||
        (name == "Exception" && raised.ends_with("Error")))
      return true;
    isKnown &= find(name) != std::end(baseClasses);
  }
  return isKnown ? std::optional(false) : std::nullopt;
}

bool catches(Context &c, const Value &classes, ObjectState &raised) {
  if (const auto *several = classes.as<Tuple>())
    return llvm::any_of(several->items(), [&](const Value &each) {
      return catches(c, each, raised);
    });
  ObjectState *base = asObject(classes, ObjectState::Kind::Class);
  if (!base)
    c.fail(ErrorKind::Type, "'except' needs a class, not " + describe(classes));
  return derivesFrom(c, raised, *base);
}

/// Keeps its class, for an outer `try`.
[[noreturn]] void raiseAgain(Context &c, const Raised &exception) {
  try {
    c.raise(exception.className, exception.message);
  } catch (const Raised &) {
    throw Raised(exception);
  }
}

constexpr std::string_view uncaughtNote =
    " (in compiled code, 'except' catches no error that depends on the data)";

} // namespace

/// With `mayFetch`, the message shows numbers that kernels compute, too.
std::optional<Message> Interpreter::messageOf(const ast::Assert &statement,
                                              bool mayFetch) {
  Message message{ErrorKind::Value, statement.raised ? "" : "assertion failed"};
  if (!statement.message)
    return message;
  if (const auto *text = statement.message->as<ast::String>())
    return Message{ErrorKind::Value, escaped(text->value)};
  unsigned firstNew = variableCount();
  auto write = [&] {
    message = toMessage(*this, evaluate(*statement.message));
  };
  // Python evaluates it only on the way out, so its own faults must not count.
  if (!isTypedAside(write))
    return Message{ErrorKind::Value,
                   "the message of this error cannot be compiled"};
  if (llvm::none_of(message.details, [&](const Expr &each) {
        return each.hasVariablesFrom(firstNew);
      }))
    return message;
  if (!mayFetch)
    return std::nullopt;
  write();
  return message;
}

void Interpreter::run(const ast::Assert &statement) {
  Value truth = decide(evaluate(*statement.condition));
  if (knownTruth(truth) == true)
    return;
  bool isSure = knownTruth(truth) == false;
  if (statement.className.empty() && !handled)
    fail(ErrorKind::Value, "RuntimeError: No active exception to reraise");
  // The host learns of the class, to give its error that class too.
  ObjectState *type = statement.raised || !handled ? nullptr : handled->type;
  if (statement.raised && scope->isPython)
    isTypedAside([&] {
      type = asObject(evaluate(*statement.raised), ObjectState::Kind::Class);
    });
  std::optional<Message> message = statement.className.empty()
                                       ? handled->message
                                       : messageOf(statement, isSure);
  const std::string &name =
      statement.className.empty() ? handled->className : statement.className;
  if (!message)
    return branch(
        truth, [] {}, [&] { raise(name, messageOf(statement, true).value()); });
  if (isSure && !builder.inElementCode())
    raiseAgain(*this, {name, *message, type});
  Message error = asException(name, *message);
  if (const auto *host = truth.as<Host>())
    require(host->re, error);
  else
    builder.faultIf(~toCondition(*this, truth), error);
  // A kernel goes on after a fault, and must not stay in a loop that this ends.
  if (isSure)
    leaveFunction();
}

void Interpreter::runHandlers(const ast::Try &statement) {
  std::optional<Raised> raised;
  {
    llvm::SaveAndRestore position(builder.position);
    llvm::SaveAndRestore note(builder.note);
    if (!statement.handlers.empty() && !builder.note.starts_with(uncaughtNote))
      builder.note.insert(0, uncaughtNote);
    tries.push_back(heap.path());
    llvm::scope_exit left([&] { tries.pop_back(); });
    try {
      execute(statement.body);
    } catch (Raised &thrown) {
      raised = std::move(thrown);
    }
  }
  if (!raised)
    return unless(flow::skipping, [&] { execute(statement.otherwise); });
  for (const ast::Try::Handler &handler : statement.handlers) {
    std::optional<bool> isCaught =
        raised->type && handler.classes && scope->isPython
            ? catches(*this, evaluate(*handler.classes), *raised->type)
            : catches(handler, raised->className);
    if (!isCaught)
      fail(ErrorKind::NotImplemented,
           "compiled code cannot tell whether this 'except' catches " +
               raised->className);
    if (!*isCaught)
      continue;
    if (handler.target) {
      Object exception = heap.make(*this, ObjectState::Kind::Refused);
      exception->name = raised->className;
      exception->outer.description.text =
          "an exception can only be raised again, by a bare 'raise'";
      assign(*handler.target, exception);
    }
    llvm::SaveAndRestore inside(handled, raised);
    return execute(handler.body);
  }
  raiseAgain(*this, *raised);
}

void Interpreter::run(const ast::Try &statement) {
  if (builder.inElementCode() && !statement.handlers.empty())
    fail(ErrorKind::NotImplemented,
         "an @elementwise function cannot use 'except'");
  const Variables before =
      statement.last.empty() ? Variables() : scope->variables;
  // A path that has returned keeps no variables.
  auto restoreVariables = [&] {
    ast::Block guarded = statement.body;
    llvm::append_range(guarded, statement.otherwise);
    for (const ast::Try::Handler &handler : statement.handlers)
      llvm::append_range(guarded, handler.body);
    std::vector<std::string> bound = ast::usesIn(guarded).bound;
    std::optional<bool> returned = knownTruth(variable(flow::returned));
    for (const Value &value : llvm::make_second_range(before))
      if (const auto *nested = value.as<Function>())
        llvm::append_range(bound, nested->definition->nonlocals);
    std::vector<std::string> read = ast::usesIn(statement.last).read;
    if (scope->function)
      llvm::append_range(read, ast::usesIn(scope->function->body).captured);
    for (const std::string &name : read) {
      if (returned == true && scope->variables.contains(name))
        continue;
      if (llvm::is_contained(bound, name))
        scope->variables[name] =
            Unusable{"is set in a 'try' that returns on a condition of the "
                     "data, so its 'finally' cannot read it"};
      else if (const Value *old = findVariable(before, name))
        scope->variables.try_emplace(name, *old);
    }
  };
  auto runLast = [&] {
    if (knownTruth(variable(flow::returned)) != false)
      restoreVariables();
    Variables exits;
    for (const auto &[name, value] : scope->variables)
      if (llvm::is_contained(flow::flags, name) || name == flow::result ||
          name == flow::mayBreak || name == flow::mayContinue)
        exits[name] = value;
    resume();
    execute(statement.last);
    if (knownTruth(variable(flow::skipping)) != false)
      fail(ErrorKind::NotImplemented,
           "compiled code cannot leave from a 'finally'");
    for (const auto &[name, value] : exits)
      variable(name) = value;
  };
  try {
    runHandlers(statement);
  } catch (const Raised &) {
    runLast();
    throw;
  } catch (const GeneratorLeft &) {
    if (!statement.last.empty())
      runLast();
    throw;
  }
  if (!statement.last.empty())
    runLast();
}

void Interpreter::run(const ast::With &statement) {
  Value context = evaluate(*statement.context);
  auto runBody = [&](const Value &entered) {
    if (statement.target)
      assign(*statement.target, entered);
    execute(statement.body);
  };
  if (context.is<BuiltinRef>() && context.as<BuiltinRef>()->name == "errstate")
    return runBody(None{});
  // No `try` may catch what the context would have seen first.
  tries.push_back(std::numeric_limits<uint64_t>::max());
  llvm::scope_exit left([&] { tries.pop_back(); });
  if (const ObjectState *generator =
          asObject(context, ObjectState::Kind::Generator)) {
    int yields = 0;
    runGenerator(*generator, [&](const Value &item) {
      if (++yields == 1)
        runBody(item);
    });
    if (yields != 1)
      fail(ErrorKind::Value,
           "RuntimeError: the generator of a 'with' must yield once");
    return;
  }
  std::optional<Value> entered = callMethod(*this, context, "__enter__");
  if (!entered)
    fail(ErrorKind::Type, describe(context) + " cannot be used in 'with'");
  try {
    runBody(*entered);
  } catch (const GeneratorLeft &) {
    fail(ErrorKind::NotImplemented,
         "a loop cannot leave a generator inside its 'with'");
  }
  callMethod(*this, context, "__exit__", {None{}, None{}, None{}});
}

} // namespace arrjit::frontend
