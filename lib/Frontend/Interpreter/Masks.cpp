#include "Masks.h"

#include "Builtins/Elementwise/Ufuncs.h"
#include "Builtins/WholeArray/Selection.h"
#include "Core/Operators.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace arrjit::frontend {
namespace {

using ast::Expression;

/// An expression's own text, and its operands.
struct Form {
  std::string label;
  ast::Expressions operands;
};

/// Nothing for the kinds of expression that this file leaves alone.
std::optional<Form> formOf(const Expression &expression) {
  if (const auto *name = expression.as<ast::Name>())
    return Form{name->id};
  if (const auto *number = expression.as<ast::Integer>())
    return Form{number->digits + "/" + std::to_string(number->radix)};
  if (const auto *number = expression.as<ast::Float>())
    return Form{Expr::real(number->value).str() +
                (number->imaginary ? "j" : ".")};
  if (const auto *unary = expression.as<ast::Unary>();
      unary && unary->op != ast::UnaryOp::Not)
    return Form{std::string(spelling(unary->op)), {unary->operand}};
  if (const auto *binary = expression.as<ast::Binary>();
      binary && binary->op != ast::BinaryOp::MatMul)
    return Form{std::string(spelling(binary->op)),
                {binary->left, binary->right}};
  if (const auto *chain = expression.as<ast::Compare>();
      chain && chain->ops.size() == 1 && chain->ops[0] < ast::CompareOp::Is)
    return Form{std::string(spelling(chain->ops[0])), chain->operands};
  if (const auto *access = expression.as<ast::Attribute>())
    return Form{"." + access->name, {access->object}};
  if (const auto *access = expression.as<ast::Subscript>())
    return Form{"[]", {access->object, access->index}};
  const auto *call = expression.as<ast::Call>();
  if (!call || !call->keywords.empty())
    return std::nullopt;
  Form form{"()", {call->callee}};
  llvm::append_range(form.operands, call->arguments);
  return form;
}

bool isSame(const Expression *a, const Expression *b) {
  std::optional<Form> p = formOf(*a), q = formOf(*b);
  return p && q && p->label == q->label &&
         llvm::equal(p->operands, q->operands, isSame);
}

/// Whether it is a ufunc, and that many arguments include no `out`.
bool isPureUfunc(const Value &callee, size_t arguments) {
  const auto *builtin = callee.as<BuiltinRef>();
  if (!builtin || builtin->self)
    return false;
  if (builtin->name.starts_with("builtins.abs"))
    return true;
  for (const UfuncGroup &group : ufuncGroups())
    for (const Ufunc &ufunc : group.rows)
      if (llvm::StringRef(ufunc.names).split(' ').first == builtin->name)
        return ufunc.signature.size() == arguments + 3 &&
               ufunc.signature[arguments] == '-' && !(ufunc.rule & Exponent);
  return false;
}

class MaskedStore {
public:
  MaskedStore(Interpreter &c, const ast::Subscript &target)
      : c(c), target(target) {}

  bool run(std::optional<ast::BinaryOp> op, const Expression &value);

private:
  bool isSelection(const Expression &expression) const;
  bool holdsSelection(const Expression *expression) const;
  bool isPure(const Expression *expression);
  std::optional<Value> unselected(const Expression &object);
  std::optional<Value> whole(const Expression &expression);
  std::optional<Value> apply(ast::BinaryOp op, const Value &a, const Value &b);

  Interpreter &c;
  const ast::Subscript &target;
  Array mask;
};

bool MaskedStore::isSelection(const Expression &expression) const {
  const auto *access = expression.as<ast::Subscript>();
  return access && isSame(access->index, target.index);
}

bool MaskedStore::holdsSelection(const Expression *expression) const {
  std::optional<Form> form = formOf(*expression);
  return form && (isSelection(*expression) ||
                  llvm::any_of(form->operands, [&](const Expression *operand) {
                    return holdsSelection(operand);
                  }));
}

/// Such an expression may be evaluated twice, or out of its turn.
bool MaskedStore::isPure(const Expression *expression) {
  std::optional<Form> form = formOf(*expression);
  const auto *call = expression->as<ast::Call>();
  return form &&
         llvm::all_of(form->operands,
                      [&](const Expression *part) { return isPure(part); }) &&
         (!call ||
          isPureUfunc(c.evaluate(*call->callee), call->arguments.size()));
}

/// The array from which the mask selects single numbers.
std::optional<Value> MaskedStore::unselected(const Expression &object) {
  Value value = c.evaluate(object);
  const auto *array = value.as<Array>();
  if (!array || array->dtype.isRecord() || array->rank() != mask.rank())
    return std::nullopt;
  return selectionOf(c, *array, mask).base;
}

/// An integer power can fail, so it must see only the selected elements.
std::optional<Value> MaskedStore::apply(ast::BinaryOp op, const Value &a,
                                        const Value &b) {
  if (op == ast::BinaryOp::MatMul ||
      (op == ast::BinaryOp::Power && !b.is<Host>() &&
       !isFloat(realKind(
           promote(typeOf(a)->dtype.scalar(), typeOf(b)->dtype.scalar())))))
    return std::nullopt;
  return applyOperator(c, op, a, b);
}

/// The value that `expression` would have if the mask were true everywhere.
std::optional<Value> MaskedStore::whole(const Expression &expression) {
  if (isSelection(expression))
    return unselected(*expression.as<ast::Subscript>()->object);
  if (!holdsSelection(&expression)) {
    Value value = c.evaluate(expression);
    return isSingle(value) && !typeOf(value)->dtype.isRecord()
               ? std::optional(value)
               : std::nullopt;
  }
  if (expression.as<ast::Attribute>() || expression.as<ast::Subscript>())
    return std::nullopt;
  const auto *call = expression.as<ast::Call>();
  Values x;
  for (const Expression *operand :
       call ? call->arguments : formOf(expression).value_or(Form{}).operands) {
    std::optional<Value> value = whole(*operand);
    if (!value)
      return std::nullopt;
    x.push_back(*value);
  }
  if (call)
    return c.invoke(c.evaluate(*call->callee), {x});
  if (const auto *unary = expression.as<ast::Unary>())
    return applyOperator(c, unary->op, x[0]);
  if (const auto *chain = expression.as<ast::Compare>())
    return applyOperator(c, chain->ops[0], x[0], x[1]);
  return apply(expression.as<ast::Binary>()->op, x[0], x[1]);
}

bool MaskedStore::run(std::optional<ast::BinaryOp> op,
                      const Expression &value) {
  if (!holdsSelection(&value) || !isPure(target.index))
    return false;
  Value key = c.evaluate(*target.index);
  if (!key.is<Array>() || isSingle(key) || !Pick{*key.as<Array>()}.isMask() ||
      !isPure(target.object) || !isPure(&value))
    return false;
  mask = *key.as<Array>();
  std::optional<Value> old = unselected(*target.object);
  std::optional<Value> result = old ? whole(value) : std::nullopt;
  if (old && result && op)
    result = apply(*op, *old, *result);
  if (!old || !result)
    return false;
  const Array &base = *old->as<Array>();
  if (op)
    requireSameKind(c, *result, base.dtype, builtinFor(*op));
  store(c, base,
        c.call("where", {mask, toArray(c, *result, base.dtype), base}));
  return true;
}

} // namespace

bool storeUnderMask(Interpreter &c, const ast::Expression &target,
                    std::optional<ast::BinaryOp> op,
                    const ast::Expression &value) {
  const auto *access = target.as<ast::Subscript>();
  return access && !c.builder.inElementCode() &&
         MaskedStore(c, *access).run(op, value);
}

} // namespace arrjit::frontend
