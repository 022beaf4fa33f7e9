// Loading a plan, and all that it can say about a call without running.

#include "Frame.h"

#include "arrjit/Plan/IO.h"
#include "arrjit/Runtime/Exit.h"

#include <algorithm>

namespace arrjit::runtime {
namespace {

std::vector<std::vector<plan::ValueId>>
findDependents(std::span<const plan::Value> values) {
  std::vector<std::vector<plan::ValueId>> dependents;
  std::vector<std::vector<uint32_t>> variablesOf(values.size());
  for (plan::ValueId id = 0; id < values.size(); ++id) {
    const plan::Value &value = values[id];
    std::vector<uint32_t> &own = variablesOf[id];
    if (value.op == ExprKind::Variable)
      own.push_back(value.inputs[0]);
    for (unsigned k = 0; k < exprKindInfo(value.op).operands; ++k)
      for (uint32_t variable : variablesOf[value.inputs[k]])
        if (std::ranges::find(own, variable) == own.end())
          own.push_back(variable);
    for (uint32_t variable : own) {
      dependents.resize(std::max<size_t>(dependents.size(), variable + 1));
      dependents[variable].push_back(id);
    }
  }
  return dependents;
}

} // namespace

Executable::Executable(plan::Plan compiled, Device &device)
    : plan(std::move(compiled)), device(device) {
  plan::verify(plan);
  for (const ArgumentType &type : plan.signature.arguments) {
    bool typed =
        type.kind != ArgumentKind::Static && type.kind != ArgumentKind::Absent;
    argumentTypes.push_back(typed ? intern(type.dtype) : nullptr);
  }
  for (const plan::Result &result : plan.results)
    resultTypes.push_back(intern(result.dtype));
  for (plan::ValueId guard : plan.guards)
    guardValues = std::max<size_t>(guardValues, guard + 1);
  dependents = findDependents(plan.values);
  for (const plan::Step &step : plan.steps)
    if (const auto *assign = std::get_if<plan::Assign>(&step))
      for (plan::BufferId id : assign->references)
        if (std::ranges::find(references, id) == references.end())
          references.push_back(id);
  makesArrays = std::ranges::any_of(plan.results, [&](const auto &result) {
    return result.kind == plan::Result::Kind::Array &&
           plan.buffers[result.buffer].argument < 0;
  });
  waits = std::ranges::any_of(plan.steps, [](const plan::Step &step) {
    return std::holds_alternative<plan::Fetch>(step) ||
           std::holds_alternative<plan::HostCall>(step) ||
           std::holds_alternative<plan::LibraryCall>(step) ||
           std::holds_alternative<plan::CheckFaults>(step);
  });
}

void Executable::load(const Loader &loader) {
  if (device->isGPU() && !plan.imports.empty())
    throw Error(ErrorKind::Link,
                "the external function '" + plan.imports.front().name +
                    "' has no definition for " + device->info.name +
                    ": link it as " +
                    (plan.target.format == CodeFormat::OpenCLC
                         ? "C or LLVM bitcode"
                         : "C, LLVM bitcode or " +
                               std::string(formatTitle(plan.target.format))));
  for (plan::Routine routine : plan::routinesOf(plan))
    routines[static_cast<size_t>(routine)] = loader.findRoutine(routine);
  if (!plan.host.kernels.empty())
    hostCode = cpuDevice().load({.kernels = plan.host.kernels,
                                 .imports = plan.host.imports,
                                 .code = plan.host.code},
                                loader);
  loadConstants();
  if (plan.kernels.empty())
    return;
  std::optional<DriverActivity> activity;
  if (device->isGPU())
    activity.emplace();
  code = device->load(plan, loader);
  if (device->isGPU())
    finishAtExit(device->driver());
}

/// Uploaded once, since an upload waits for the device and a call should not.
void Executable::loadConstants() {
  for (size_t position = 0; position < plan.steps.size(); ++position) {
    const auto *step = std::get_if<plan::Initialize>(&plan.steps[position]);
    if (!step)
      continue;
    constants.resize(position);
    Allocation &data =
        constants.emplace_back(*device, std::ssize(step->contents));
    device->upload(data.start(), step->contents.data(), data.bytes(),
                   device->resolve(Stream()));
    if (device->isGPU())
      data.expose();
  }
}

bool Executable::serves(const Call &call) const {
  if (call.device != device.get() ||
      call.arguments.size() != argumentTypes.size())
    return false;
  for (size_t i = 0; i < argumentTypes.size(); ++i) {
    const Argument &given = call.arguments[i];
    const ArgumentType &wanted = plan.signature.arguments[i];
    if (given.kind != wanted.kind || given.view.dtype != argumentTypes[i] ||
        given.view.rank != static_cast<int32_t>(wanted.rank) ||
        (given.kind == ArgumentKind::Static && given.bytes != wanted.literal))
      return false;
  }
  return !failedGuard(call);
}

std::optional<plan::ValueId> Executable::failedGuard(const Call &call) const {
  // Another executable may have had this address.
  call.guarded.owner = nullptr;
  Frame frame(*this, call, guardValues);
  for (plan::ValueId guard : plan.guards)
    if (!frame[guard])
      return guard;
  frame.save();
  return std::nullopt;
}

std::vector<std::optional<int64_t>>
Executable::predict(const Call &call) const {
  Frame frame(*this, call, plan.values.size());
  std::vector<std::optional<int64_t>> known;
  known.reserve(plan.values.size());
  for (plan::ValueId id = 0; id < plan.values.size(); ++id)
    known.emplace_back(frame[id]);
  for (const std::vector<plan::ValueId> &ids : dependents)
    for (plan::ValueId id : ids)
      known[id].reset();
  for (const plan::Step &step : plan.steps) {
    if (std::holds_alternative<plan::Jump>(step))
      break;
    if (const auto *check = std::get_if<plan::Check>(&step))
      if (known[check->condition])
        frame.check(*check);
  }
  return known;
}

Results Executable::infer(const Call &call) const {
  std::vector<std::optional<int64_t>> known = predict(call);
  Frame frame(*this, call, plan.values.size());
  auto results =
      std::make_unique<arrjit_results>(plan.results.size(), plan.returnsTuple);
  for (size_t index = 0; index < plan.results.size(); ++index) {
    const plan::Result &result = plan.results[index];
    arrjit_results::Item &item = results->items[index];
    if (result.kind == plan::Result::Kind::Scalar) {
      item.value = {frame.scalar(result).kind};
      continue;
    }
    Frame::Axes axes;
    arrjit_view view = frame.layout(index, axes);
    view.offset = 0;
    for (size_t axis = 0; axis < result.shape.size(); ++axis)
      axes[axis] = known[result.shape[axis]].value_or(-1);
    item.layout = Ref<Array>::adopt(new Array(view));
    item.value = {ARRJIT_VALUE_ARRAY, {.array = item.layout->view}};
  }
  return results;
}

} // namespace arrjit::runtime
