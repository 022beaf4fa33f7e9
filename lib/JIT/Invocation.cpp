// Choosing a call's variant, and compiling one where there is none.

#include "Binding.h"

#include "arrjit/Compiler/Compiler.h"
#include "arrjit/JIT/DiskCache.h"
#include "arrjit/JIT/Profile.h"
#include "arrjit/Runtime/Stored.h"
#include "arrjit/Support/Messages.h"

#include <algorithm>
#include <bit>
#include <set>

namespace arrjit::jit {

using runtime::Call;

namespace {

/// Ends a compilation after its front end, since the plan is at hand.
struct Found {};

void checkLaunchShape(const Call &call, bool isStored) {
  const runtime::DeviceInfo &device = call.device->info;
  int64_t block = call.options.block, grid = call.options.grid;
  if (!device.target.isGPU())
    throw Error(ErrorKind::Value,
                "block or grid was given, but the CPU has no launch shape");
  if (isStored)
    throw Error(
        ErrorKind::Value,
        "block or grid was given, but a loaded plan's launch shapes are fixed");
  if (grid < 0)
    throw Error(ErrorKind::Value,
                "grid must be positive, not " + std::to_string(grid));
  if (block < 0 || block > device.target.maxGroupSize)
    throw Error(ErrorKind::Value,
                "block must be from 1 to " +
                    std::to_string(device.target.maxGroupSize) + " on " +
                    device.name + ", not " + std::to_string(block));
}

bool isTrivial(const Binding &binding) {
  return binding.checks.empty() && binding.work.recipe.steps.empty();
}

} // namespace

Invocation::Invocation(Function &function, std::span<const arrjit_value> given,
                       const arrjit_call_options &options)
    : function(function), given(given), options(options), host(options.host) {
  if (options.timeout_seconds > 0)
    started = std::chrono::steady_clock::now();
  // IR and plans were typed without one.
  if (!function.module.program)
    this->options.host = host = nullptr;
  if (host && !(host->find && host->describe && host->intern))
    throw Error(ErrorKind::Value, "a host needs find, describe and intern");
  if (function.module.isDeclared && !(host && host->root))
    throw Error(ErrorKind::Value,
                "a declared function needs a host with a root to call");
}

Invocation::~Invocation() {
  for (void *object : kept)
    if (object)
      host->release(host->context, object);
}

void Invocation::assemble(const Binding *binding) {
  if (binding &&
      !(binding->work.recipe.steps.empty() &&
        binding->work.callbacks.empty()) &&
      !(host->wrap && host->box && host->apply && host->retain &&
        host->release))
    throw Error(ErrorKind::Value,
                "the program makes, changes or calls the host's objects, so "
                "the host needs all its callbacks");
  size_t own = function.parameters.size();
  if (!binding || given.size() > own ||
      (binding->hidden.empty() && binding->work.outs <= options.out_count)) {
    call.emplace(function.name, function.parameters, given, options);
  } else {
    size_t count = binding->parameters.size();
    size_t outs = std::max<size_t>(options.out_count, binding->work.outs);

    arrjit_value *all = values.emplace(count + outs).begin();
    int32_t *numbers = publicNumbers.emplace(count + outs).begin();
    for (size_t k = 0; k < count + outs; ++k) {
      all[k].kind = ARRJIT_VALUE_ABSENT;
      numbers[k] = static_cast<int32_t>(k < own ? k : k - count + own);
    }
    std::ranges::copy(given, all);
    std::copy_n(options.outs, options.outs ? options.out_count : 0,
                all + count);
    for (size_t k = own; k < count; ++k) {
      const arrjit_answer &answer = answers[binding->hidden[k - own]];
      all[k] = answer.value;
      numbers[k] = static_cast<int32_t>(own + options.out_count) + answer.tag;
    }
    padded = options;
    padded.outs = all + count;
    padded.out_count = outs;
    call.emplace(function.name, binding->parameters, std::span(all, count),
                 padded);
    call->publicNumbers = {numbers, count + outs};
  }
  call->supervisor.startAt(started);
  call->supervisor.service = this;
}

bool Invocation::find(const std::shared_ptr<const Binding> &binding,
                      const Predictions *wanted) {
  if (binding && replay(*binding))
    return false;
  assemble(binding.get());
  return function.find(*call, binding.get(), wanted, variant);
}

bool Invocation::find(const Predictions *wanted) {
  if (!host)
    return find(nullptr, wanted);
  std::shared_ptr<const Binding> latest = function.latest().binding;
  if (find(latest, wanted))
    return true;
  return std::ranges::any_of(function.bindings(), [&](const auto &binding) {
    return binding != latest && find(binding, wanted);
  });
}

void Invocation::select(const Predictions *wanted) {
  if (!find(wanted)) {
    assemble(nullptr);
    call->supervisor.willBlock();
    Supervision supervision(runtime::threadCount(), [this] {
      call->supervisor.poll();
      call->supervisor.throwIfStopped();
    });
    std::shared_ptr<std::recursive_timed_mutex> mutex =
        function.buildMutex(*call);
    std::unique_lock guard(*mutex, std::defer_lock);
    supervision.waitUntil([&](std::chrono::milliseconds time) {
      return guard.try_lock_for(time);
    });
    if (!find(wanted))
      build(wanted ? *wanted : Predictions(), supervision);
  }
}

std::string Invocation::findPlan(const CompileRequest &asked) {
  if (variant.binding) {
    variant.executable = function.findAlike(*call, variant);
    if (variant.executable)
      return {};
  }
  DiskCache cache;
  if (!cache.isOn())
    return {};
  std::string key = cacheKey(asked, call->signature(), function.module.file,
                             call->device->info);
  if (host)
    key = digest(key + (variant.binding ? variant.binding->text : ""));
  cache.find(key, [&](plan::Plan plan, std::string_view driverBinary) {
    variant.executable = function.load(std::move(plan), *call, driverBinary);
    return static_cast<bool>(variant.executable);
  });
  return key;
}

void Invocation::compileVariant(CompileRequest asked,
                                const Supervision &supervision) {
  // A plan that asks nothing of its host is found without the front end.
  std::string key;
  bool isPlain =
      !function.module.isDeclared &&
      std::ranges::count(given, ARRJIT_VALUE_OBJECT, &arrjit_value::kind) == 0;
  if (isPlain && recorder == nullptr)
    key = findPlan(asked);
  if (variant.executable)
    return;
  if (host) {
    if (!recorder)
      recorder = std::make_shared<Recorder>(*this, /*isForEmitting=*/false);
    asked.binder = recorder;
    recorder->onFinish = [&] {
      if (!isTrivial(*recorder->binding))
        variant.binding = recorder->binding;
      key = findPlan(asked);
      if (variant.executable)
        throw Found();
    };
  }
  while (true) {
    try {
      variant.executable = function.load(compile(asked, supervision), *call);
      break;
    } catch (const Found &) {
      return;
    } catch (const runtime::GroupTooLarge &error) {
      // Only the driver knows what resources a kernel takes.
      if (error.allowed == 0 || error.allowed >= asked.target.maxGroupSize)
        throw;
      asked.target.maxGroupSize = std::bit_floor(error.allowed);
      if (recorder)
        recorder->onFinish = [] {};
    }
  }
  if (!variant.executable)
    throw Error(ErrorKind::Internal,
                "a variant does not serve the call that it was compiled for");
  ++function.compilations;
  if (!key.empty())
    DiskCache().store(key, variant.executable->plan,
                      variant.executable->driverBinary());
}

void Invocation::build(const Predictions &predictions,
                       const Supervision &supervision) {
  std::string reason = whyCompiled();
  int64_t before = function.compilations;
  recorder.reset();
  assemble(nullptr);
  variant = {.predictions = predictions};
  while (!variant.executable) {
    call->supervisor.willBlock();
    if (function.module.storedPlan) {
      if (options.block || options.grid)
        checkLaunchShape(*call, /*isStored=*/true);
      variant.executable = runtime::loadStored(*function.module.storedPlan,
                                               *call, function.loader());
      break;
    }
    // Hidden arguments may yet move the call to a GPU.
    if ((options.block || options.grid) && (call->device->isGPU() || !host))
      checkLaunchShape(*call, /*isStored=*/false);
    CompileRequest asked = function.request(&*call, targetOf(*call->device));
    asked.predictions = predictions;
    if (!call->device->isGPU())
      asked.options.forcedSchedule = function.module.options.forcedSchedule;
    try {
      compileVariant(std::move(asked), supervision);
    } catch (const Recorder::Moved &) {
      continue;
    }
  }
  if (options.block || options.grid)
    checkLaunchShape(*call, /*isStored=*/false);
  function.insert(*call, variant,
                  function.compilations == before ? "" : reason);
}

runtime::Results Invocation::run() {
  select();
  std::set<std::string> missed;
  while (true) {
    try {
      runtime::Timings timings;
      runtime::Results results =
          variant.executable->run(*call, options.profile ? &timings : nullptr);
      finish(*results, /*withStores=*/true);
      if (options.profile)
        *options.profile =
            new Profile(function.module, variant.executable->plan,
                        call->device->info.name, timings);
      return results;
    } catch (const Error &error) {
      if (error.kind != ErrorKind::Internal ||
          !error.message.starts_with(misprediction))
        throw;
      std::string place = error.message.substr(misprediction.size());
      takeCalls(place);
      Predictions next = std::move(variant.predictions);
      if (!missed.insert(place).second)
        next[place] = Prediction::Both;
      else if (next.erase(place) == 0)
        next[place] = Prediction::Complex;
      select(&next);
    }
  }
}

runtime::Results Invocation::infer() {
  select();
  runtime::Results results = variant.executable->infer(*call);
  finish(*results, /*withStores=*/false);
  return results;
}

CompileRequest Invocation::requestToEmit(TargetInfo target, bool isWhole) {
  assemble(nullptr);
  CompileRequest asked = function.request(&*call, std::move(target));
  if (!host)
    return asked;
  asked.binder = recorder =
      std::make_shared<Recorder>(*this, /*isForEmitting=*/true);
  recorder->onFinish = [this, isWhole] {
    const HostWork &work = recorder->binding->work;
    if (isWhole && !work.callbacks.empty())
      throw Error(ErrorKind::NotImplemented, "emitted code cannot call '" +
                                                 work.callbacks.front().name +
                                                 "', which only the host has");
    if (isWhole && work.recipe.steps.size() > work.resultSteps)
      throw Error(ErrorKind::NotImplemented,
                  "emitted code cannot change the host's objects: return the "
                  "values instead");
  };
  return asked;
}

} // namespace arrjit::jit
