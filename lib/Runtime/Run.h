// One call of a plan.

#ifndef ARRJIT_RUNTIME_RUN_H
#define ARRJIT_RUNTIME_RUN_H

#include "Frame.h"
#include "HostMirror.h"
#include "LaunchBatch.h"

namespace arrjit::runtime {

class Executable::Run {
public:
  Run(Executable &executable, Call &call, Timings *timings)
      : executable(executable), plan(executable.plan), call(call),
        device(*call.device), frame(executable, call, plan.values.size()),
        buffers(plan.buffers.size()), timings(timings) {}

  Results operator()();
  /// The same, filling in `timings`.
  Results timed();

private:
  struct Buffer {
    Pointer start;
    Allocation memory;
    /// The argument that it is or stands for.
    int32_t argument = -1;
    /// The result that has taken `memory` over.
    int32_t result = -1;
  };

  /// What a CUDA graph needs for as long as it may be launched.
  struct Captured {
    Ref<Executable> executable;
    std::vector<Allocation> temporaries;
    std::vector<Ref<Array>> results;
  };

  void bindArguments();
  void stageArguments();
  void copyArgumentsBack();
  void beginCapture();
  template <typename Action> void forEachOtherStream(Action action);
  Allocation allocate(Device &where, int64_t bytes);
  void runStep();
  void runSteps();
  void runStepsAndCopyBack();
  Results collect();
  plan::BufferId ownerOf(plan::BufferId id) const;
  void collectArray(size_t index, plan::BufferId id, arrjit_results &results);

  void perform(const plan::Check &step) { frame.check(step); }
  void perform(const plan::Allocate &step);
  void perform(const plan::Initialize &step);
  void perform(const plan::Release &step);
  void perform(const plan::Launch &step);
  void perform(const plan::HostCall &step);
  void perform(const plan::LibraryCall &step);
  HostMirror::Span spanOf(plan::BufferId id) const;
  void perform(const plan::Fetch &step);
  void perform(const plan::CheckFaults &step);
  void perform(const plan::Assign &step);
  void perform(const plan::Jump &step);
  void letGo(Allocation memory);
  Allocation takeSpare(int64_t bytes);
  void discard(Allocation memory);
  void flushLaunches() {
    if (batch)
      batch->flush();
  }
  void download(void *to, plan::BufferId buffer, int64_t offset, int64_t bytes);

  // Timings.cpp
  void finishWork();
  void measure(Timing &timing, int64_t bytes,
               const std::function<void()> &work);
  void measureStep();
  /// Times them only if there are `timings`.
  void copy(Timing Timings::*which, int64_t bytes,
            const std::function<void()> &work);

  Executable &executable;
  const plan::Plan &plan;
  Call &call;
  Device &device;
  Frame frame;
  Scratch<Buffer, 16> buffers;
  Timings *timings;
  /// With those, each buffer's size before any rounding up.
  std::vector<int64_t> requestedBytes;
  std::vector<Allocation> stagedCopies;
  StreamUse streamUse;
  std::shared_ptr<Captured> captured;
  int64_t heldBytes = 0;
  size_t nextStep = 0;
  /// One past the last step of the outermost loop that has repeated.
  size_t loopEnd = 0;
  uint32_t passes = 0;
  /// What a loop has released, for its next pass. The oldest is first.
  std::vector<Allocation> spares;
  /// Made once a loop on a GPU repeats.
  std::optional<LaunchBatch> batch;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_RUN_H
