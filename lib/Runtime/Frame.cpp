#include "Frame.h"

#include "arrjit/Support/Messages.h"

#include <algorithm>
#include <bit>

namespace arrjit::runtime {

/// The commonest operations are repeated here, to save a call for each.
[[gnu::always_inline]] inline int64_t
Executable::Frame::evaluate(const plan::Value &value) const {
  auto [a, b, c] = value.inputs;
  switch (value.op) {
  case ExprKind::Constant:
    return a;
  case ExprKind::Extent:
    return call.arguments[a].view.shape[b];
  case ExprKind::Stride:
    return call.arguments[a].view.strides[b];
  case ExprKind::Scalar:
  case ExprKind::Address:
  case ExprKind::Overlap:
    return call.read(value.op, a, b);
  case ExprKind::Variable:
    return variables[a];
  case ExprKind::Add:
    return static_cast<int64_t>(static_cast<uint64_t>(values[a]) + values[b]);
  case ExprKind::Mul:
    return static_cast<int64_t>(static_cast<uint64_t>(values[a]) * values[b]);
  case ExprKind::And:
    return values[a] & values[b];
  case ExprKind::Eq:
    return values[a] == values[b];
  case ExprKind::Lt:
    return values[a] < values[b];
  default:
    // An unused input is 0, and value 0 is a leaf.
    return applyOperation(value.op, values[a], values[b], values[c]);
  }
}

Executable::Frame::Frame(const Executable &executable, const Call &call,
                         size_t count)
    : executable(executable), call(call), values(count),
      variables(executable.dependents.size()) {
  std::ranges::fill(variables, 0);
  const plan::Value *nodes = executable.plan.values.data();
  size_t saved = call.guarded.owner == &executable ? executable.guardValues : 0;
  std::copy_n(call.guarded.values, saved, values.begin());
  for (size_t id = saved; id < count; ++id)
    values[id] = evaluate(nodes[id]);
}

void Executable::Frame::save() const {
  if (values.size() > std::size(call.guarded.values))
    return;
  std::ranges::copy(values, call.guarded.values);
  call.guarded.owner = &executable;
}

void Executable::Frame::set(uint32_t variable, int64_t value) {
  if (variable >= variables.size() || variables[variable] == value)
    return;
  variables[variable] = value;
  for (plan::ValueId id : executable.dependents[variable])
    values[id] = evaluate(executable.plan.values[id]);
}

void Executable::Frame::raise(const plan::Message &message,
                              int64_t reported) const {
  std::string text = fillMessage(
      message.text, message.values.size(),
      [&](size_t k) { return std::optional(values[message.values[k]]); },
      reported);
  throw Error(message.kind, text, message.location);
}

arrjit_view Executable::Frame::layout(size_t index, Axes &axes) const {
  const plan::Result &result = executable.plan.results[index];
  size_t rank = result.shape.size();
  for (size_t axis = 0; axis < rank; ++axis) {
    axes[axis] = values[result.shape[axis]];
    axes[rank + axis] = values[result.strides[axis]];
  }
  return {.offset = values[result.offset],
          .dtype = executable.resultTypes[index],
          .rank = static_cast<int32_t>(rank),
          .shape = axes.data(),
          .strides = axes.data() + rank};
}

arrjit_value Executable::Frame::scalar(const plan::Result &result) const {
  int64_t word = values[result.words.front()];
  auto real = std::bit_cast<double>(word);
  switch (result.dtype.scalar()) {
  case ScalarKind::Bool:
    return {ARRJIT_VALUE_BOOL, {.integer = word != 0}};
  case ScalarKind::Int64:
    return {ARRJIT_VALUE_INT, {.integer = word}};
  case ScalarKind::Float64:
    if (result.words.size() > 1 && values[result.words[1]])
      return {ARRJIT_VALUE_INT, {.integer = word}};
    return {ARRJIT_VALUE_FLOAT, {.real = real}};
  default:
    return {ARRJIT_VALUE_COMPLEX,
            {.parts = {real, std::bit_cast<double>(values[result.words[1]])}}};
  }
}

static_assert(
    static_cast<int>(ExprKind::FFromSingle) == 51,
    "emitted objects hold these numbers, so a new operation goes last");

int64_t hostOpFromKernel(int64_t op, int64_t a, int64_t b) {
  return applyOperation(static_cast<ExprKind>(op), a, b, 0);
}

} // namespace arrjit::runtime
