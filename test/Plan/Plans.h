// Plans written by hand, for the tests of the Plan and of the runtime.

#ifndef ARRJIT_TEST_PLAN_PLANS_H
#define ARRJIT_TEST_PLAN_PLANS_H

#include "arrjit/Plan/Plan.h"

namespace arrjit {

using Kind = plan::KernelParameter::Kind;

template <typename Body> std::string failure(Body body) {
  try {
    body();
  } catch (const Error &error) {
    return error.message;
  }
  return "no error";
}

inline plan::ValueId add(plan::Plan &plan, ExprKind op, int64_t a,
                         int64_t b = 0) {
  plan.values.push_back({op, {a, b}});
  return plan.values.size() - 1;
}

/// Launches kernel 0 over the elements of `x`, a contiguous int64 array.
inline plan::Plan overElements(int64_t grain) {
  plan::Plan plan{.entry = "f", .parameterNames = {"x"}};
  plan.signature.arguments = {{ArgumentKind::Array, ScalarKind::Int64, 1}};
  plan::ValueId length = add(plan, ExprKind::Extent, 0, 0);
  plan::ValueId eight = add(plan, ExprKind::Constant, 8);
  plan.guards = {
      add(plan, ExprKind::Eq, add(plan, ExprKind::Stride, 0, 0), eight)};
  plan.buffers = {{.argument = 0, .written = true}};
  plan.kernels = {{.symbol = "k", .groupSize = 1}};
  plan.steps = {plan::Launch{
      0, {{Kind::Buffer, 0}}, length, add(plan, ExprKind::Constant, grain)}};
  return plan;
}

/// Returns arange(x[0]), and has a fault if that is 13 long.
inline plan::Plan sizedByData() {
  plan::Plan plan = overElements(1);
  plan::ValueId eight = 1;
  plan::ValueId zero = add(plan, ExprKind::Constant, 0);
  plan::ValueId count = add(plan, ExprKind::Variable, 0);
  plan.buffers.resize(3);
  plan.steps = {
      plan::Fetch{0, 0, zero},
      plan::Check{add(plan, ExprKind::Inside, count),
                  {ErrorKind::Value, "{{{}}} is negative", {count}}},
      plan::Allocate{1, add(plan, ExprKind::Mul, count, eight)},
      plan::Allocate{2, add(plan, ExprKind::Add, eight, eight), true},
      plan::Launch{0, {{Kind::Buffer, 1}, {Kind::Buffer, 2}}, count, count},
      plan::CheckFaults{2, {{ErrorKind::Index, "unlucky {value}"}}},
      plan::Release{2}};
  plan.results = {{.dtype = ScalarKind::Int64,
                   .buffer = 1,
                   .offset = zero,
                   .shape = {count},
                   .strides = {eight}}};
  plan.code = std::string("\0\xff", 2);
  return plan;
}

} // namespace arrjit

#endif // ARRJIT_TEST_PLAN_PLANS_H
