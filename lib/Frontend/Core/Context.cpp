#include "Arrays.h"
#include "Constructors.h"
#include "HostMath.h"
#include "Members.h"
#include "Numbers.h"
#include "Objects.h"
#include "Operators.h"
#include "Optionals.h"
#include "Text.h"

#include "arrjit/Support/Checkpoint.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::limits {
/// Expressions, statements and items visited, after unrolling and inlining.
constexpr size_t steps = 300000;
} // namespace arrjit::limits

namespace arrjit::frontend {

void Context::fail(ErrorKind kind, std::string text) const {
  // Unlike a TypeError, this is never a refusal of what Python would do.
  if (kind == ErrorKind::Index && !deferred && !tries.empty() &&
      tries.back() == heap.path() && !builder.inElementCode())
    throw Raised{"IndexError", {kind, escaped(text)}};
  throw deferred.value_or(
      Error(kind, std::move(text), builder.where().location()));
}

static std::string textOf(const Message &message, ShapeEnvironment &env) {
  return fillMessage(message.text, message.details.size(),
                     [&](size_t k) { return env.peek(message.details[k]); });
}

void Context::fail(const Message &message) const {
  fail(message.kind, textOf(message, env));
}

bool Context::defersErrors() const {
  return builder.inControlFlow() ||
         (env.hasSample() && builder.mayHaveFailed());
}

Message asException(const std::string &className, Message message) {
  constexpr std::pair<std::string_view, ErrorKind> kinds[] = {
      {"AssertionError", ErrorKind::Assertion},
      {"AttributeError", ErrorKind::Attribute},
      {"IndexError", ErrorKind::Index},
      {"NotImplementedError", ErrorKind::NotImplemented},
      {"OverflowError", ErrorKind::Overflow},
      {"TypeError", ErrorKind::Type},
      {"ValueError", ErrorKind::Value},
      {"ZeroDivisionError", ErrorKind::ZeroDivision}};
  const auto *known = std::ranges::find(
      kinds, className, [](const auto &each) { return each.first; });
  message.kind = known == std::end(kinds) ? ErrorKind::Value : known->second;
  if (message.text.empty())
    message.text = className;
  else if (known == std::end(kinds))
    message.text = className + ": " + message.text;
  return message;
}

void Context::raise(const std::string &className, const Message &message) {
  if (!tries.empty() && tries.back() == heap.path() && !builder.inElementCode())
    throw Raised{className, message};
  Message error = asException(className, message);
  // The run does what comes before it, and has the numbers for its message.
  bool needsRun =
      env.hasSample() &&
      (speculation.hasImpureCalls ||
       llvm::any_of(error.details, std::mem_fn(&Expr::hasVariables)));
  if (builder.inElementCode() || !(defersErrors() || needsRun))
    fail(error);
  if (!defersErrors()) {
    deferred.emplace(error.kind, textOf(error, env),
                     builder.where().location());
    builder.check(0, error);
    throw PathEnded();
  }
  require(0, error);
  throw PathEnded();
}

void Context::raise(const std::string &className, const std::string &text) {
  raise(className, Message{ErrorKind::Value, escaped(text)});
}

void Context::failIfReached(ErrorKind kind, const std::string &text) {
  if (branches == 0 || builder.inElementCode())
    fail(kind, text);
  require(0, {kind, escaped(text)});
  throw PathEnded();
}

void Context::outside(const std::function<void()> &emit) {
  llvm::SaveAndRestore<decltype(heap.paths)> noPaths(heap.paths, {});
  llvm::SaveAndRestore<std::vector<uint64_t>> noTries(tries, {});
  llvm::SaveAndRestore<unsigned> noBranches(branches, 0);
  llvm::SaveAndRestore<uint64_t> anyList(firstOwnList, 0);
  llvm::SaveAndRestore<Value> always(predicate, Host::boolean(1));
  llvm::SaveAndRestore everywhere(conditional, false);
  llvm::SaveAndRestore once(mayUnroll, false);
  builder.outside(emit);
}

void Context::failUnlessUnrolled(ErrorKind kind, std::string text) const {
  askForUnrolling();
  fail(kind, std::move(text));
}

void Context::askForUnrolling() const {
  if (mayUnroll)
    throw NeedsUnrolling();
}

void Context::require(const Expr &wanted, const Message &message) {
  if (env.guard(wanted))
    return;
  Expr condition = wanted;
  if (const auto *array = predicate.as<Array>())
    condition = either(negate(fetch(*array, 1)), wanted);
  else if (const auto *host = predicate.as<Host>())
    condition = either(negate(host->re), wanted);
  std::optional<bool> known = env.decide(condition);
  if (known == true)
    return;
  if (conditional || predicate.is<Element>())
    return builder.stopIf(builder.value(negate(condition), ScalarKind::Bool),
                          message);
  if (known && !defersErrors())
    fail(message);
  if (known && !builder.inControlFlow() && !deferred)
    deferred.emplace(message.kind, textOf(message, env),
                     builder.where().location());
  builder.check(condition, message);
}

void Context::spend(size_t count) {
  checkpoint();
  steps += count;
  if (steps > limits::steps)
    fail(ErrorKind::Limit, "the program passes the limit of " +
                               std::to_string(limits::steps) +
                               " steps after unrolling and inlining");
}

Value Context::call(std::string_view builtin, Values positional,
                    Keywords keywords) {
  return invoke(BuiltinRef{std::string(builtin)},
                {std::move(positional), std::move(keywords)});
}

Expr Context::fetch(const Array &scalar, const Expr &estimate) {
  Array word = toArray(*this, scalar, nativeOrder(scalar.dtype));
  ComponentArray component = toComponents(*this, word)[0];
  std::optional<Address> address = builder.stillAt(component);
  std::optional<unsigned> known =
      address ? std::nullopt : builder.variableHolding(component);
  if (!address && !known) {
    word = copy(*this, word);
    materialize(*this, word, "the host needs its value");
    address = addressesOf(word)[0];
  }
  ScalarKind kind = word.dtype.scalar();
  unsigned number =
      known ? *known
            : builder.fetch(address.value(), scalarSize(kind), variables);
  if (number == variables)
    newVariable(estimate);
  Expr bits = Expr::leaf(ExprKind::Variable, number);
  if (scalarSize(kind) == sizeof(int64_t))
    return bits;
  int64_t patterns = int64_t{1} << (8 * scalarSize(kind));
  env.limit(bits, 0, patterns - 1);
  if (kind == ScalarKind::Bool)
    return ne(bits, 0);
  if (!isSigned(kind))
    return bits;
  // The max changes no value. It keeps a product from being multiplied out into
  // terms that overflow, which a division of it would not survive.
  int64_t sign = patterns / 2;
  return max(Expr::get(ExprKind::Xor, {bits, sign}) - sign, -sign);
}

ScalarKind Context::defaultFloat() const {
  return options.defaultFloat32 ? ScalarKind::Float32 : ScalarKind::Float64;
}

DType Context::vectorType(ScalarKind lane, unsigned lanes) const {
  if (isComplex(lane))
    fail(ErrorKind::Type, "a vector cannot have complex lanes");
  for (const DType &dtype : argumentVectors)
    if (auto shape = dtype.vectorShape();
        shape && shape->lane == lane && shape->lanes == lanes)
      return dtype;
  return DType::vector(lane, lanes);
}

void Context::remark(std::string text) {
  // A loop or a helper evaluates one expression many times.
  bool repeated = llvm::any_of(remarks, [&](const auto &remark) {
    return remark.second.line == builder.where().line && remark.first == text;
  });
  if (!repeated)
    remarks.emplace_back(std::move(text), builder.where());
}

std::string shapeText(const Exprs &shape, Exprs &details) {
  std::string text = "(";
  for (size_t axis = 0; axis < shape.size(); ++axis)
    text += axis == 0 ? "{}" : ",{}";
  llvm::append_range(details, shape);
  return text + (shape.size() == 1 ? ",)" : ")");
}

std::string escaped(std::string_view text) {
  std::string result;
  for (char letter : text)
    result.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return result;
}

Expr toInteger(Context &c, const Value &value) {
  if (isOptional(value))
    return toInteger(c, unwrapped(c, value));
  if (std::optional<Value> index = callMethod(c, value, "__index__"))
    return toInteger(c, *index);
  std::optional<Type> type = typeOf(value);
  if (!type || !isSingle(value) || type->dtype.isRecord() ||
      categoryOf(type->dtype.scalar()) > Category::Integer)
    c.fail(ErrorKind::Type,
           describe(value) + " cannot be interpreted as an integer");
  if (const auto *host = value.as<Host>()) {
    if (host->big)
      c.fail(ErrorKind::Overflow, "this integer does not fit in an int64");
    if (host->kind == ScalarKind::UInt64)
      c.require(le(0, host->re),
                {ErrorKind::Overflow, "this integer does not fit in an int64"});
    return sealed(c, host->re);
  }
  if (!c.builder.inElementCode()) {
    // With nothing to go on, guess at a size that is neither tiny nor huge.
    constexpr int64_t estimate = 1024;
    return toInteger(c, Host{type->dtype.scalar(), false,
                             c.fetch(*value.as<Array>(), estimate)});
  }
  if (auto constant = toElement(c, value).scalars[0].integer())
    return *constant;
  c.failUnlessUnrolled(ErrorKind::Type,
                       "this integer must be the same for every element");
}

Exprs toIntegers(Context &c, const Value &value) {
  if (isSingle(value) ||
      !(value.is<Tuple>() || typeOf(value) || value.is<Slice>()))
    return {toInteger(c, value)};
  Exprs integers;
  for (const Value &item : toItems(c, value))
    integers.push_back(toInteger(c, item));
  return integers;
}

int64_t toConstant(Context &c, const Value &value, std::string_view what) {
  Expr integer = toInteger(c, value);
  std::optional<int64_t> sample =
      integer.hasVariables() ? std::nullopt : c.env.peek(integer);
  if (!sample || !c.env.guard(eq(integer, *sample)))
    c.failUnlessUnrolled(ErrorKind::Type,
                         std::string(what) +
                             " must be known when the program is compiled");
  return *sample;
}

bool toFlag(Context &c, const Value &value) {
  Value truth = truthOf(c, value);
  if (const auto *host = truth.as<Host>())
    if (std::optional<bool> known = c.env.decide(host->re))
      return *known;
  c.failUnlessUnrolled(
      ErrorKind::Type,
      "this truth value must be known when the program is compiled");
}

DType toDType(Context &c, const Value &value) {
  requireCompilable(c, value);
  if (const auto *type = value.as<BuiltinRef>(); type && type->name == "type()")
    return toDType(c, *type->self);
  if (const auto *type = value.as<Type>())
    return strengthen(c, *type);
  if (value.is<None>())
    return c.defaultFloat();
  if (const auto *fields = value.as<Tuple>(); fields && fields->isList)
    return toDType(c, c.call("dtype", {value}));
  const auto *name = value.as<std::string>();
  if (!name)
    c.fail(ErrorKind::Type,
           "cannot interpret " + describe(value) + " as a data type");
  if (std::optional<Type> type = findType(c, *name, /*numpy=*/true))
    return strengthen(c, *type);
  return DType::parse(*name);
}

Values toItems(Context &c, const Value &value) {
  if (const auto *tuple = value.as<Tuple>()) {
    c.spend(tuple->items().size());
    return tuple->items();
  }
  Values items;
  if (const auto *text = value.as<std::string>()) {
    for (size_t at = 0, size = 0; at < text->size(); at += size) {
      size = llvm::getNumBytesForUTF8((*text)[at]);
      items.emplace_back(text->substr(at, size));
    }
    return items;
  }
  if (const auto *iterator = value.as<Iterator>())
    return c.drain(*iterator);
  if (isOptional(value))
    return toItems(c, unwrapped(c, value));
  if (asObject(value, ObjectState::Kind::Generator))
    return c.drain(*value.as<Object>());
  if (std::optional<Value> iterable = callMethod(c, value, "__iter__"))
    return toItems(c, *iterable);
  int64_t count = toItemCount(c, lengthOf(c, value), value);
  for (int64_t position = 0; position < count; ++position)
    items.push_back(loaded(c, c.itemAt(value, Host::integer(position))));
  return items;
}

int64_t toItemCount(Context &c, Expr length, const Value &iterable) {
  if (std::optional<int64_t> sample = c.env.peek(length);
      sample && *sample <= limits::specialisedItems &&
      c.env.guard(eq(length, *sample)))
    length = *sample;
  std::optional<int64_t> count = length.constant();
  if (!count)
    c.failUnlessUnrolled(
        ErrorKind::Type,
        "cannot make a list of the items of " + describe(iterable) +
            " unless its length is a constant, or is at most " +
            std::to_string(limits::specialisedItems) +
            " and known before the run; use a for statement or whole-array "
            "operations");
  if (*count > limits::items || *count < 0)
    c.fail(ErrorKind::Limit, "unrolling this passes the limit of " +
                                 std::to_string(limits::items) + " items");
  c.spend(*count);
  return *count;
}

} // namespace arrjit::frontend
