#include "Optionals.h"
#include "Members.h"
#include "Operators.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

constexpr std::string_view optionalName = "optional";

/// Replaces an optional, or each one among a tuple's items.
Value replaceOptionals(const Value &value,
                       const std::function<Value(const Optional &)> &replace) {
  if (isOptional(value))
    return replaceOptionals(replace(Optional::of(value)), replace);
  const auto *tuple = value.as<Tuple>();
  if (!tuple || llvm::none_of(tuple->items(), isOptional))
    return value;
  Tuple result(tuple->items(), tuple->isList);
  result.fields = tuple->fields;
  result.type = tuple->type;
  for (Value &item : result.items())
    item = replaceOptionals(item, replace);
  return result;
}

} // namespace

bool isOptional(const Value &value) {
  const auto *builtin = value.as<BuiltinRef>();
  return builtin && builtin->name == optionalName;
}

Optional Optional::of(const Value &value) {
  if (!isOptional(value))
    return {value.is<None>(), value};
  const Values &parts = value.as<BuiltinRef>()->self->as<Tuple>()->items();
  return {parts[0].as<Host>()->re, parts[1]};
}

Value Optional::value() const {
  if (isNone.constant() || otherwise.is<Unusable>())
    return isNone.is(1) ? None{} : otherwise;
  return BuiltinRef{
      std::string(optionalName),
      std::make_shared<Value>(Tuple({Host::boolean(isNone), otherwise}))};
}

Value unwrapped(Context &c, const Value &value, ErrorKind kind) {
  return replaceOptionals(value, [&](const Optional &optional) {
    c.require(negate(optional.isNone),
              {kind, "this is None, where " +
                         escaped(describe(optional.otherwise)) + " is needed"});
    return loaded(c, optional.otherwise);
  });
}

Value testOptional(Context &c, const Value &value,
                   const std::function<Value(const Value &)> &test) {
  Optional optional = Optional::of(value);
  return c.chooseSteps(
      optional.isNone, [&] { return test(None{}); },
      [&] { return test(loaded(c, optional.otherwise)); });
}

Value compareOptional(Context &c, ast::CompareOp op, const Value &a,
                      const Value &b) {
  using enum ast::CompareOp;
  const Value &optional = isOptional(a) ? a : b;
  auto compare = [&](const Value &each) {
    return isOptional(a) ? applyOperator(c, op, each, b)
                         : applyOperator(c, op, a, each);
  };
  if ((op == Is || op == IsNot) && (a.is<None>() || b.is<None>())) {
    Expr isNone = Optional::of(optional).isNone;
    return Host::boolean(op == Is ? isNone : negate(isNone));
  }
  bool takesNone = op == In || op == NotIn ? isOptional(a)
                                           : op == Equal || op == NotEqual ||
                                                 op == Is || op == IsNot;
  return takesNone ? testOptional(c, optional, compare)
                   : compare(unwrapped(c, optional));
}

Value resolved(Context &c, const Value &result) {
  return replaceOptionals(result, [&](const Optional &optional) -> Value {
    Expr hasValue = negate(optional.isNone);
    std::optional<bool> known =
        c.speculation.predict(c, [&] { return hasValue; });
    if (!known)
      c.require(hasValue,
                {ErrorKind::NotImplemented,
                 "this result is None, which cannot be returned in place of " +
                     escaped(describe(optional.otherwise)) +
                     " by emitted code, or by a call that has stored into an "
                     "argument"});
    return known == false ? None{} : loaded(c, optional.otherwise);
  });
}

} // namespace arrjit::frontend
