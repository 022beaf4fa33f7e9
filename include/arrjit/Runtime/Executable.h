// A plan that is loaded on a device.

#ifndef ARRJIT_RUNTIME_EXECUTABLE_H
#define ARRJIT_RUNTIME_EXECUTABLE_H

#include "arrjit/Runtime/Call.h"
#include "arrjit/Runtime/Timings.h"

#include <atomic>

namespace arrjit::runtime {

/// Immutable once loaded, so any number of calls may run it at once.
class Executable : public RefCounted {
public:
  /// Throws if the plan is inconsistent.
  Executable(plan::Plan compiled, Device &device);
  /// Needed once, before it runs.
  void load(const Loader &loader);
  std::string driverBinary() const { return code ? code->driverBinary() : ""; }

  /// Whether the call has the plan's signature and passes its guards.
  bool serves(const Call &call) const;
  /// For a call that has the plan's signature.
  std::optional<plan::ValueId> failedGuard(const Call &call) const;

  bool isOn(const Device &other) const { return device.get() == &other; }

  /// These need a call that it serves.
  Results run(Call &call, Timings *timings = nullptr);
  Results infer(const Call &call) const;
  /// Each of the plan's values, or nothing where it depends on the data. Throws
  /// what the call would throw before it ran any kernel.
  std::vector<std::optional<int64_t>> predict(const Call &call) const;

  const plan::Plan plan;

private:
  class Frame;
  class Run;

  void loadConstants();

  Ref<Device> device;
  std::unique_ptr<Code> code;
  std::unique_ptr<Code> hostCode;
  /// At the position of each Initialize step, the device's copy of its data.
  std::vector<Allocation> constants;
  /// Null for those that the plan does not call.
  std::array<NativeRoutine, plan::routineNames.size()> routines = {};
  std::vector<const arrjit_dtype *> argumentTypes;
  std::vector<const arrjit_dtype *> resultTypes;
  /// How many values the guards need.
  size_t guardValues = 0;
  /// For each variable, the values that depend on it, in order.
  std::vector<std::vector<plan::ValueId>> dependents;
  /// The buffers that are assigned.
  std::vector<plan::BufferId> references;
  /// Whether a step waits for the device.
  bool waits = false;
  /// Whether any result is in memory that the call allocates.
  bool makesArrays = false;
  /// The one thing that a run changes, for the sake of Timings::isFirstRun.
  std::atomic<bool> hasRun = false;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_EXECUTABLE_H
