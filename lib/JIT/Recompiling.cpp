// Says why the variant that a function last used does not serve a call.

#include "Binding.h"

#include <set>

namespace arrjit::jit {
namespace {

std::string describe(const ArgumentType &type) {
  switch (type.kind) {
  case ArgumentKind::Array:
    return "a " + std::to_string(type.rank) + "-D " + type.dtype.name() +
           " array";
  case ArgumentKind::Scalar:
    return "a NumPy " + type.dtype.name();
  case ArgumentKind::Weak: {
    std::string name = type.dtype.name();
    return "a Python " + name.substr(0, name.find_first_of("0123456789"));
  }
  case ArgumentKind::Static:
    return type.literal == objectLiteral ? "an object" : type.literal;
  default:
    return "absent";
  }
}

void addLeaves(const plan::Plan &plan, const runtime::Call &call,
               plan::ValueId id, std::set<plan::ValueId> &seen,
               std::set<std::string> &leaves) {
  if (!seen.insert(id).second)
    return;
  const auto &[op, inputs] = plan.values[id];
  for (unsigned k = 0; k < exprKindInfo(op).operands; ++k)
    addLeaves(plan, call, inputs[k], seen, leaves);
  const char *aspect = op == ExprKind::Extent    ? "shape"
                       : op == ExprKind::Stride  ? "strides"
                       : op == ExprKind::Scalar  ? "value"
                       : op == ExprKind::Address ? "alignment"
                       : op == ExprKind::Overlap ? "overlap with another"
                                                 : nullptr;
  if (aspect)
    leaves.insert(std::string("the ") + aspect + " of " +
                  call.describe(inputs[0]));
}

} // namespace

std::string Invocation::whyCompiled() {
  Variant last = function.latest();
  if (!last.executable)
    return "it was the first call";
  if (const Probe *check =
          last.binding && host ? replay(*last.binding) : nullptr)
    return check->path.empty() ? "the function has changed"
                               : "'" + check->path + "' has changed";
  assemble(host ? last.binding.get() : nullptr);
  const plan::Plan &plan = last.executable->plan;
  Signature now = call->signature();
  if (!last.executable->isOn(*call->device))
    return "it ran on " + call->device->info.name;
  if (now.arguments.size() != plan.signature.arguments.size())
    return "it was given other outs";
  for (size_t k = 0; k < now.arguments.size(); ++k)
    if (now.arguments[k] != plan.signature.arguments[k])
      return call->describe(k) + " was " + describe(now.arguments[k]) +
             ", and had been " + describe(plan.signature.arguments[k]);
  std::optional<plan::ValueId> guard = last.executable->failedGuard(*call);
  if (!guard)
    return "its launch shape, or a dtype that depends on the data, was another";
  std::set<plan::ValueId> seen;
  std::set<std::string> leaves;
  addLeaves(plan, *call, *guard, seen, leaves);
  std::string text;
  for (const std::string &leaf : leaves)
    text += (text.empty() ? "" : " or ") + leaf;
  return text + " was of another class";
}

} // namespace arrjit::jit
