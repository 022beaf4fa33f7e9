// Calls that come from the typed functions of an emitted object file.

#include "arrjit/Plan/IO.h"
#include "arrjit/Runtime/Platform.h"
#include "arrjit/Runtime/Stored.h"

#include <algorithm>
#include <cstring>

namespace arrjit::runtime {
namespace {

using Role = ObjectParameter::Role;

/// A header's array is its data, then its extents, and then this.
struct ArrayTail {
  const int64_t *strides;
  arrjit_device *device;
  int64_t offset;
  void *stream;
  arrjit_array *owner;
};

int64_t *extentsIn(void *array) { return static_cast<int64_t *>(array) + 1; }

arrjit_view readArray(void *array, const arrjit_dtype *dtype, unsigned rank) {
  arrjit_view view{.dtype = dtype,
                   .rank = static_cast<int32_t>(rank),
                   .shape = extentsIn(array)};
  ArrayTail tail;
  std::memcpy(static_cast<void *>(&view.data), array, sizeof(view.data));
  std::memcpy(&tail, view.shape + rank, sizeof(tail));
  view.strides = tail.strides;
  view.device = tail.device;
  view.offset = tail.offset;
  view.stream = tail.stream;
  return view;
}

void writeArray(void *array, Ref<Array> owner) {
  const arrjit_view &view = owner->view;
  ArrayTail tail{view.strides, view.device, view.offset, view.stream,
                 owner.leak()};
  std::memcpy(array, static_cast<const void *>(&view.data), sizeof(view.data));
  std::memcpy(std::copy_n(view.shape, view.rank, extentsIn(array)), &tail,
              sizeof(tail));
}

arrjit_value readWeak(const void *data, const arrjit_dtype &dtype) {
  arrjit_value value{};
  std::memcpy(&value.as, data, dtype.size);
  switch (dtype.type.scalar()) {
  case ScalarKind::Bool:
    return {ARRJIT_VALUE_BOOL, {.integer = *static_cast<const char *>(data)}};
  case ScalarKind::Int64:
    return {ARRJIT_VALUE_INT, value.as};
  case ScalarKind::Float64:
    return {ARRJIT_VALUE_FLOAT, value.as};
  default:
    return {ARRJIT_VALUE_COMPLEX, value.as};
  }
}

/// An entry's plan, and its code on each device that has run it.
class LoadedEntry {
public:
  explicit LoadedEntry(const ObjectEntry &entry);

  /// Made on the entry's first call, and never destroyed.
  static LoadedEntry &of(ObjectEntry &entry);

  void call(void *const *given, arrjit_call_options &options);

private:
  void readArguments(void *const *given, std::span<arrjit_value> values) const;
  Ref<Executable> executableFor(Call &call);

  const ObjectEntry &entry;
  const plan::Plan plan;
  const std::vector<arrjit_parameter> named;
  const std::vector<ObjectParameter> parameters;
  /// One for each of `parameters`.
  std::vector<const arrjit_dtype *> types;
  /// Guarded by Lock::Variants.
  std::vector<Ref<Executable>> executables;
};

LoadedEntry::LoadedEntry(const ObjectEntry &entry)
    : entry(entry), plan(plan::read(entry.plan)),
      named(parametersOf(plan.parameterNames, plan.signature)),
      parameters(objectParameters(plan)) {
  for (const ObjectParameter &parameter : parameters)
    types.push_back(intern(parameter.dtype));
}

LoadedEntry &LoadedEntry::of(ObjectEntry &entry) {
  if (entry.version != ObjectEntry::currentVersion)
    throw Error(ErrorKind::NotImplemented, "the object has version " +
                                               std::to_string(entry.version) +
                                               ", and needs a newer arrjit");
  std::atomic_ref<void *> state(entry.state);
  void *known = state;
  if (!known) {
    auto made = std::make_unique<LoadedEntry>(entry);
    if (state.compare_exchange_strong(known, made.get()))
      known = made.release();
  }
  return *static_cast<LoadedEntry *>(known);
}

void LoadedEntry::readArguments(void *const *given,
                                std::span<arrjit_value> values) const {
  const std::vector<ArgumentType> &wanted = plan.signature.arguments;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = {wanted[i].kind == ArgumentKind::Static ? ARRJIT_VALUE_STATIC
                                                        : ARRJIT_VALUE_ABSENT,
                 {.literal = wanted[i].literal.c_str()}};
  for (size_t k = 0; k < parameters.size(); ++k) {
    const auto &[role, index, dtype, rank] = parameters[k];
    if (role != Role::Argument)
      continue;
    if (!given[k])
      throw Error(ErrorKind::Value,
                  index < named.size()
                      ? "argument '" + plan.parameterNames[index] + "' is null"
                      : "an out is null");
    if (rank)
      values[index] = {ARRJIT_VALUE_ARRAY,
                       {.array = readArray(given[k], types[k], *rank)}};
    else if (wanted[index].kind == ArgumentKind::Weak)
      values[index] = readWeak(given[k], *types[k]);
    else
      values[index] = {ARRJIT_VALUE_SCALAR, {.scalar = {types[k], given[k]}}};
  }
}

Ref<Executable> LoadedEntry::executableFor(Call &call) {
  {
    auto guard = lock(Lock::Variants, this);
    for (const Ref<Executable> &executable : executables)
      if (executable->serves(call))
        return executable;
  }
  call.supervisor.willBlock();
  auto link = [&](const plan::Plan &part) {
    return NativeCode{{entry.kernels, entry.kernels + part.kernels.size()}};
  };
  auto findRoutine = [&](plan::Routine routine) {
    std::vector<plan::Routine> called = plan::routinesOf(plan);
    return entry.routines[std::ranges::find(called, routine) - called.begin()];
  };
  Ref<Executable> loaded = loadStored(plan, call, {link, findRoutine});
  auto guard = lock(Lock::Variants, this);
  return executables.emplace_back(std::move(loaded));
}

void LoadedEntry::call(void *const *given, arrjit_call_options &options) {
  if (options.block || options.grid)
    throw Error(
        ErrorKind::Value,
        "block or grid was given, but an object's launch shapes are fixed");
  if (options.profile)
    throw Error(ErrorKind::Value,
                "an object's function cannot be profiled: call its program or "
                "its plan through arrjit_call");
  if (options.out_count > 0)
    throw Error(ErrorKind::Value,
                "an object's function takes no outs among its options");
  Scratch<arrjit_value, 12> values(plan.signature.arguments.size());
  readArguments(given, values);
  options.outs = values.begin() + named.size();
  options.out_count = plan.signature.outs;
  bool onHost = std::ranges::none_of(values, [](const arrjit_value &value) {
    return value.kind == ARRJIT_VALUE_ARRAY && value.as.array.device;
  });
  if (!options.device && onHost && plan.target.isGPU())
    options.device = &openDevice(driverName(plan.target.driver));

  Call call(plan.entry, named, {values.begin(), named.size()}, options);
  Results results = executableFor(call)->run(call);
  for (size_t k = 0; k < parameters.size(); ++k) {
    if (parameters[k].role != Role::Result || !given[k])
      continue;
    arrjit_results::Item &item = results->items[parameters[k].index];
    if (parameters[k].rank)
      writeArray(given[k], std::move(item.array));
    else
      std::memcpy(given[k], &item.value.as, types[k]->size);
  }
}

} // namespace

std::vector<ObjectParameter> objectParameters(const plan::Plan &plan) {
  std::vector<ObjectParameter> parameters;
  for (size_t i = 0; i < plan.signature.arguments.size(); ++i) {
    const ArgumentType &type = plan.signature.arguments[i];
    if (type.kind == ArgumentKind::Array)
      parameters.push_back({Role::Argument, i, type.dtype, type.rank});
    else if (type.kind == ArgumentKind::Scalar ||
             type.kind == ArgumentKind::Weak)
      parameters.push_back({Role::Argument, i, type.dtype});
  }
  for (size_t i = 0; i < plan.results.size(); ++i) {
    const plan::Result &result = plan.results[i];
    if (result.kind == plan::Result::Kind::Scalar)
      parameters.push_back({Role::Result, i, result.dtype});
    else if (plan.buffers[result.buffer].argument < 0)
      parameters.push_back({Role::Result, i, result.dtype,
                            static_cast<unsigned>(result.shape.size())});
  }
  return parameters;
}

void callObject(ObjectEntry &entry, void *const *parameters,
                arrjit_call_options options) {
  LoadedEntry::of(entry).call(parameters, options);
}

} // namespace arrjit::runtime
