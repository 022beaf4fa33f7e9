// Finding and keeping a function's variants.

#include "Binding.h"
#include "ObjectLoader.h"

#include "arrjit/Compiler/Compiler.h"

#include "arrjit/JIT/Module.h"
#include "arrjit/Runtime/Library.h"
#include "arrjit/Runtime/Stored.h"

#include <algorithm>

namespace arrjit::jit {

using runtime::Call;
using runtime::Executable;

namespace {

/// Far more than a program meets, unless a static argument keeps changing.
constexpr size_t maxVariants = 256;

/// Tells apart the variants of one signature. The code holds the size of a
/// group, but serves any number of them. With a host, a list is returned as
/// one.
uint64_t hashOf(const Call &call) {
  return call.hash + 4 * static_cast<uint64_t>(call.options.block) +
         (call.options.host ? 2 : 0) + (call.options.grid ? 1 : 0);
}

} // namespace

bool Function::find(const Call &call, const Binding *binding,
                    const Predictions *wanted, Variant &found) {
  auto suits = [wanted](const Predictions &predictions) {
    return wanted ? predictions == *wanted
                  : std::ranges::none_of(predictions, [](const auto &each) {
                      return each.second == Prediction::Both;
                    });
  };
  auto guard = lock(Lock::Variants, this);
  auto first = std::ranges::find_if(variants, [&](const Variant &variant) {
    return variant.hash == hashOf(call) && variant.binding.get() == binding &&
           suits(variant.predictions) && variant.executable->serves(call);
  });
  if (first == variants.end())
    return false;
  std::rotate(variants.begin(), first, first + 1);
  found = variants.front();
  return true;
}

Ref<Executable> Function::findAlike(const Call &call, const Variant &wanted) {
  auto guard = lock(Lock::Variants, this);
  for (const auto &[hash, executable, predictions, binding] : variants)
    if (hash == hashOf(call) && binding &&
        binding->text == wanted.binding->text &&
        predictions == wanted.predictions && executable->serves(call))
      return executable;
  return {};
}

Variant Function::latest() {
  auto guard = lock(Lock::Variants, this);
  return variants.empty() ? Variant() : variants.front();
}

std::vector<std::shared_ptr<const Binding>> Function::bindings() {
  auto guard = lock(Lock::Variants, this);
  std::vector<std::shared_ptr<const Binding>> all;
  for (const Variant &variant : variants)
    if (std::ranges::count(all, variant.binding) == 0)
      all.push_back(variant.binding);
  return all;
}

void Function::insert(const Call &call, Variant variant, std::string why) {
  // Freed after the lock is released, since that may wait for a device.
  Variant evicted;
  auto guard = lock(Lock::Variants, this);
  variant.hash = hashOf(call);
  // Variants that share a binding are tried with one round of questions.
  for (const Variant &other : variants)
    if (variant.binding && other.binding &&
        other.binding->text == variant.binding->text &&
        other.binding->checks == variant.binding->checks)
      variant.binding = other.binding;
  if (variants.size() == maxVariants) {
    evicted = std::move(variants.back());
    variants.pop_back();
  }
  variants.insert(variants.begin(), std::move(variant));
  if (!why.empty())
    reason = std::move(why);
}

std::string Function::lastReason() {
  auto guard = lock(Lock::Variants, this);
  return reason;
}

bool Function::hasChanged(const std::string &place, int64_t value) {
  auto guard = lock(Lock::Variants, this);
  std::optional<int64_t> &known =
      integers.try_emplace(place, value).first->second;
  if (known != value)
    known.reset();
  return !known;
}

/// Held while a variant of one signature is built, so that it is built once.
/// `should_stop` may make the same call meanwhile. This cannot be one of the
/// locks that `fork` takes, so a child, whose parent may have held it, makes
/// its own.
std::shared_ptr<std::recursive_timed_mutex>
Function::buildMutex(const Call &call) {
  uint64_t hash = hashOf(call);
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
                         .isDeclared = module.isDeclared,
                         .target = std::move(target),
                         .options = module.options,
                         .protectArguments = module.protectArguments,
                         .returnViews = module.returnViews,
                         .realEigenvalues = module.realEigenvalues,
                         .convertOuts = module.convertOuts,
                         .elementwiseOnly = module.elementwiseOnly};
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
