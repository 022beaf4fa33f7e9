// Finding, compiling and keeping a function's variants.

#include "ObjectLoader.h"

#include "arrjit/Compiler/Compiler.h"
#include "arrjit/JIT/DiskCache.h"
#include "arrjit/JIT/Module.h"
#include "arrjit/Runtime/Library.h"
#include "arrjit/Runtime/Stored.h"

#include <algorithm>
#include <bit>
#include <set>

namespace arrjit::jit {

using runtime::Call;
using runtime::Executable;

namespace {

/// Far more than a program meets, unless a static argument keeps changing.
constexpr size_t maxVariants = 256;

/// Tells apart the variants of one signature. The code holds the size of a
/// group, but serves any number of them.
uint64_t hashOf(const Call &call) {
  return call.hash + 2 * static_cast<uint64_t>(call.options.block) +
         (call.options.grid ? 1 : 0);
}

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

} // namespace

runtime::Results Function::run(Call &call) {
  Variant variant = variantFor(call, nullptr);
  std::set<std::string> missed;
  while (true) {
    try {
      return variant.executable->run(call);
    } catch (const Error &error) {
      if (error.kind != ErrorKind::Internal ||
          !error.message.starts_with(misprediction))
        throw;
      std::string place = error.message.substr(misprediction.size());
      Predictions next = std::move(variant.predictions);
      if (!missed.insert(place).second)
        next[place] = Prediction::Both;
      else if (next.erase(place) == 0)
        next[place] = Prediction::Complex;
      variant = variantFor(call, &next);
    }
  }
}

Function::Variant Function::variantFor(Call &call, const Predictions *wanted) {
  if (call.options.block || call.options.grid)
    checkLaunchShape(call, module.storedPlan.has_value());
  if (std::optional<Variant> found = find(call, wanted))
    return std::move(*found);
  call.supervisor.willBlock();
  Supervision supervision = supervisionOf(call.supervisor);
  std::shared_ptr<std::recursive_timed_mutex> mutex = buildMutex(hashOf(call));
  std::unique_lock guard(*mutex, std::defer_lock);
  supervision.waitUntil(
      [&](std::chrono::milliseconds time) { return guard.try_lock_for(time); });
  if (std::optional<Variant> found = find(call, wanted))
    return std::move(*found);
  Variant built{hashOf(call), {}, wanted ? *wanted : Predictions()};
  built.executable = build(call, built.predictions, supervision);
  insert(built);
  return built;
}

std::optional<Function::Variant> Function::find(const Call &call,
                                                const Predictions *wanted) {
  auto suits = [wanted](const Predictions &predictions) {
    return wanted ? predictions == *wanted
                  : std::ranges::none_of(predictions, [](const auto &each) {
                      return each.second == Prediction::Both;
                    });
  };
  auto guard = lock(Lock::Variants, this);
  auto found = std::ranges::find_if(variants, [&](const Variant &variant) {
    return variant.hash == hashOf(call) && suits(variant.predictions) &&
           variant.executable->serves(call);
  });
  if (found == variants.end())
    return std::nullopt;
  std::rotate(variants.begin(), found, found + 1);
  return variants.front();
}

void Function::insert(Variant variant) {
  // Freed after the lock is released, since that may wait for a device.
  Variant evicted;
  auto guard = lock(Lock::Variants, this);
  if (variants.size() == maxVariants) {
    evicted = std::move(variants.back());
    variants.pop_back();
  }
  variants.insert(variants.begin(), std::move(variant));
}

/// Held while a variant of one signature is built, so that it is built once.
/// `should_stop` may make the same call meanwhile. This cannot be one of the
/// locks that `fork` takes, so a child, whose parent may have held it, makes
/// its own.
std::shared_ptr<std::recursive_timed_mutex>
Function::buildMutex(uint64_t hash) {
  auto guard = lock(Lock::Variants, this);
  if (std::exchange(buildingGeneration, forkGeneration()) != forkGeneration())
    building.clear();
  std::erase_if(building,
                [](const auto &entry) { return entry.second.expired(); });
  std::shared_ptr<std::recursive_timed_mutex> mutex = building[hash].lock();
  if (!mutex)
    building[hash] = mutex = std::make_shared<std::recursive_timed_mutex>();
  return mutex;
}

Ref<Executable> Function::build(const Call &call,
                                const Predictions &predictions,
                                const Supervision &supervision) {
  if (module.storedPlan)
    return runtime::loadStored(*module.storedPlan, call, loader());
  CompileRequest asked = request(&call, targetOf(*call.device));
  asked.predictions = predictions;
  DiskCache cache;
  std::string key =
      cache.isOn() ? cacheKey(asked, module.file, call.device->info) : "";
  Ref<Executable> executable;
  cache.find(key, [&](plan::Plan plan, std::string_view driverBinary) {
    executable = load(std::move(plan), call, driverBinary);
    return static_cast<bool>(executable);
  });
  if (executable)
    return executable;
  while (true) {
    try {
      executable = load(compile(asked, supervision), call);
      break;
    } catch (const runtime::GroupTooLarge &error) {
      // Only the driver knows what resources a kernel takes.
      if (error.allowed == 0 || error.allowed >= asked.target.maxGroupSize)
        throw;
      asked.target.maxGroupSize = std::bit_floor(error.allowed);
    }
  }
  if (!executable)
    throw Error(ErrorKind::Internal,
                "a variant does not serve the call that it was compiled for");
  ++compilations;
  if (cache.isOn())
    cache.store(key, executable->plan, executable->driverBinary());
  return executable;
}

Ref<Executable> Function::load(plan::Plan plan, const Call &call,
                               std::string_view driverBinary) const {
  auto executable =
      Ref<Executable>::adopt(new Executable(std::move(plan), *call.device));
  if (!executable->serves(call))
    return {};
  if (call.device->isGPU() && !executable->plan.imports.empty())
    throw module.links.undefined(executable->plan.imports.front().name,
                                 call.device->info.name);
  executable->load(loader(driverBinary));
  return executable;
}

runtime::Loader Function::loader(std::string_view driverBinary) const {
  auto link = [this](const plan::Plan &p) {
    return loadObject(p, module.links);
  };
  return {link, runtime::findRoutine, driverBinary};
}

CompileRequest Function::request(const Call *sample, TargetInfo target) const {
  if (const ProgramIR *ir = module.ir.get()) {
    // The front end chose for its kind of device, as in the order of stores.
    if (ir->target && ir->target->driver != target.driver)
      throw Error(ErrorKind::Value,
                  "the IR is for " +
                      std::string(driverName(ir->target->driver)) +
                      ", not for " + std::string(driverName(target.driver)));
    if (sample)
      runtime::checkTypes(ir->signature, *sample, "the IR");
  }
  CompileRequest request{.program = module.program,
                         .ir = module.ir,
                         .entry = name,
                         .target = std::move(target),
                         .options = module.options,
                         .protectArguments = module.protectArguments,
                         .returnViews = module.returnViews,
                         .realEigenvalues = module.realEigenvalues};
  if (sample) {
    if (int32_t block = sample->options.block)
      request.options.forcedSchedule += ",block=" + std::to_string(block);
    if (sample->options.grid)
      request.options.forcedSchedule += ",grid_stride";
    request.signature = sample->signature();
    request.sample =
        recordSample(request.signature,
                     [sample](ExprKind leaf, int64_t first, int64_t second) {
                       return sample->read(leaf, first, second);
                     });
  }
  return request;
}

} // namespace arrjit::jit
