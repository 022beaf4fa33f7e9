// Running a plan's steps.

#include "Run.h"

#include "Staging.h"

#include <algorithm>
#include <bit>

namespace arrjit::runtime {
namespace {

/// For two views of one buffer, whose offsets count from the same place.
bool isSameArray(const arrjit_view &a, const arrjit_view &b) {
  if (a.dtype != b.dtype || a.rank != b.rank || a.flags != b.flags ||
      !std::equal(a.shape, a.shape + a.rank, b.shape))
    return false;
  if (std::find(a.shape, a.shape + a.rank, 0) != a.shape + a.rank)
    return true;
  for (int axis = 0; axis < a.rank; ++axis)
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis])
      return false;
  return a.data == b.data && a.offset == b.offset;
}

} // namespace

/// Hides the cost of reading the clock, and is still prompt on a GPU.
constexpr uint32_t passesPerPoll = 16;

Results Executable::run(Call &call, Timings *timings) {
  // Threads that only read the flag do not contend for its cache line.
  bool isFirstRun =
      !hasRun.load(std::memory_order_relaxed) && !hasRun.exchange(true);
  if (!timings)
    return Run(*this, call, nullptr)();
  *timings = {.isFirstRun = isFirstRun};
  return Run(*this, call, timings).timed();
}

Results Executable::Run::operator()() {
  bindArguments();
  if (!device.isGPU()) {
    runSteps();
    return collect();
  }
  Outcome outcome = executable.makesArrays && !call.staged ? Outcome::Arrays
                                                           : Outcome::Nothing;
  if (device.isCapturing(call.stream)) {
    beginCapture();
    outcome = Outcome::Graph;
  }
  streamUse = device.use(call.stream, outcome);
  forEachOtherStream([&](Stream other) { device.order(other, call.stream); });
  auto handBack = [&](Stream other) { device.order(call.stream, other); };
  try {
    stageArguments();
    runStepsAndCopyBack();
  } catch (const Error &) {
    // Kernels that were launched before the error still use the arguments.
    forEachOtherStream(handBack);
    throw;
  }
  forEachOtherStream(handBack);
  return collect();
}

void Executable::Run::bindArguments() {
  for (size_t id = 0; id < buffers.size(); ++id) {
    const plan::Buffer &buffer = plan.buffers[id];
    if (buffer.argument < 0)
      continue;
    const View &view = call.arguments[buffer.argument].view;
    if (buffer.written && (view.flags & ARRJIT_VIEW_READ_ONLY))
      throw Error(ErrorKind::Value,
                  call.describe(buffer.argument) +
                      " is read-only, but the program stores into it",
                  buffer.location);
    if (!view.data && view.span() > 0)
      throw Error(ErrorKind::Value, call.describe(buffer.argument) +
                                        " is invalid: its data is null");
    buffers[id].argument = buffer.argument;
    if (!call.staged)
      buffers[id].start = view.first();
  }
  if (call.options.before_store)
    for (const plan::Buffer &buffer : plan.buffers)
      if (buffer.argument >= 0 && buffer.written)
        call.options.before_store(call.options.context,
                                  call.publicNumber(buffer.argument));
}

void Executable::Run::stageArguments() {
  if (call.staged)
    call.supervisor.willBlock();
  for (const StagedGroup &group : groupForStaging(plan, call)) {
    auto offsetOf = [&](uintptr_t position) {
      return static_cast<int64_t>(position - group.base());
    };
    stagedCopies.push_back(allocate(device, offsetOf(group.end)));
    Pointer to{stagedCopies.back().start().handle, offsetOf(group.begin)};
    Pointer from{group.space, static_cast<int64_t>(group.begin)};
    int64_t bytes = offsetOf(group.end) - to.offset;
    copy(&Timings::copiesIn, bytes, [&] {
      if (call.staged)
        device.upload(to, from.bytes(), bytes, call.stream);
      else
        device.copy(to, from, bytes, call.stream);
    });
    for (plan::BufferId id : group.buffers) {
      const View &view = call.arguments[plan.buffers[id].argument].view;
      buffers[id].start = {to.handle, offsetOf(view.position())};
    }
  }
}

void Executable::Run::copyArgumentsBack() {
  for (size_t id = 0; !stagedCopies.empty() && id < buffers.size(); ++id) {
    const plan::Buffer &buffer = plan.buffers[id];
    if (buffer.argument < 0 || !buffer.written)
      continue;
    const View &view = call.arguments[buffer.argument].view;
    if (buffers[id].start.handle != view.data || call.staged)
      copy(&Timings::copiesOut, view.span(),
           [&] { copyBack(view, buffers[id].start, device, call.stream); });
  }
}

void Executable::Run::beginCapture() {
  if (call.staged || executable.waits)
    throw Error(ErrorKind::Value,
                std::string("this call cannot be captured in a graph, since it "
                            "waits for the device ") +
                    (call.staged
                         ? "to copy host arrays"
                         : "to check an index, read a value or call the host"));
  captured = std::make_shared<Captured>(Captured{Ref<Executable>(executable)});
  device.keepWithGraph(call.stream, captured);
}

/// A graph cannot depend on work outside it: whoever launches it orders that.
template <typename Action>
void Executable::Run::forEachOtherStream(Action action) {
  if (captured)
    return;
  Stream previous = nullptr;
  auto visit = [&](Stream stream) {
    if (stream && stream != call.stream && stream != previous)
      action(previous = stream);
  };
  for (const Argument &argument : call.arguments)
    if (argument.kind == ArgumentKind::Array)
      visit(argument.view.stream);
  visit(streamUse.home);
}

Allocation Executable::Run::allocate(Device &where, int64_t bytes) {
  int64_t limit = call.options.memory_limit;
  if (limit > 0 && bytes > limit - heldBytes)
    throw Error(ErrorKind::Memory,
                "the call needs " + std::to_string(bytes) + " bytes beside " +
                    std::to_string(heldBytes) +
                    " in use, which is over its memory limit of " +
                    std::to_string(limit));
  Allocation memory(where, bytes,
                    where.isGPU() ? streamUse.timeline : Timeline());
  // A graph may run on any stream.
  if (captured)
    memory.expose();
  heldBytes += bytes;
  return memory;
}

void Executable::Run::runStep() {
  std::visit([this](const auto &each) { perform(each); },
             plan.steps[nextStep++]);
}

void Executable::Run::runSteps() {
  try {
    while (nextStep < plan.steps.size())
      timings ? measureStep() : runStep();
  } catch (const Error &) {
    // The stores that came before the error are still made.
    flushLaunches();
    throw;
  }
  flushLaunches();
}

/// The stores that come before an error of the program's reach the caller too.
void Executable::Run::runStepsAndCopyBack() {
  try {
    runSteps();
  } catch (const Error &error) {
    if (error.kind < ErrorKind::Limit && error.kind != ErrorKind::Memory)
      copyArgumentsBack();
    throw;
  }
  copyArgumentsBack();
}

void Executable::Run::perform(const plan::Jump &step) {
  if (frame[step.unless])
    return;
  if (step.to < nextStep) {
    loopEnd = std::max(loopEnd, nextStep);
    if (++passes % passesPerPoll == 0) {
      call.supervisor.willBlock();
      call.supervisor.poll();
      call.supervisor.throwIfStopped();
    }
    if (batch)
      batch->endPass();
    else if (device.isGPU() && !captured && executable.code)
      batch.emplace(*executable.code);
  } else if (step.to >= loopEnd) {
    for (Allocation &spare : std::exchange(spares, {}))
      discard(std::move(spare));
  }
  nextStep = step.to;
}

void Executable::Run::perform(const plan::Assign &step) {
  Scratch<int64_t, 16> values(step.values.size());
  for (size_t k = 0; k < values.size(); ++k)
    values[k] = frame[step.values[k]];
  for (size_t k = 0; k < values.size(); ++k)
    frame.set(step.variables[k], values[k]);

  Scratch<Buffer, 4> old(step.references.size());
  for (size_t k = 0; k < old.size(); ++k) {
    old[k].start = buffers[step.sources[k]].start;
    old[k].argument = buffers[step.sources[k]].argument;
  }
  for (size_t k = 0; k < old.size(); ++k) {
    Buffer &reference = buffers[step.references[k]];
    reference.start = old[k].start;
    reference.argument = old[k].argument;
    old[k].memory = std::move(reference.memory);
  }
  for (Buffer &each : old)
    letGo(std::move(each.memory));
}

/// Memory has one owner. A reference that still stands for it is the next.
void Executable::Run::letGo(Allocation memory) {
  if (!memory)
    return;
  for (plan::BufferId id : executable.references) {
    if (buffers[id].start.handle == memory.start().handle &&
        !buffers[id].memory) {
      buffers[id].memory = std::move(memory);
      return;
    }
  }
  if (nextStep > loopEnd)
    return discard(std::move(memory));
  spares.push_back(std::move(memory));
}

Allocation Executable::Run::takeSpare(int64_t bytes) {
  // A temporary whose size changes from pass to pass then keeps its memory, and
  // so does not cut the batch short.
  constexpr int64_t largestRounded = 4 << 20;
  if (batch && nextStep <= loopEnd && call.options.memory_limit <= 0 &&
      bytes > 0 && bytes <= largestRounded)
    bytes = static_cast<int64_t>(std::bit_ceil<uint64_t>(bytes));
  auto found = std::ranges::find(spares, bytes, &Allocation::bytes);
  if (found != spares.end()) {
    Allocation memory = std::move(*found);
    spares.erase(found);
    return memory;
  }
  // Sizes that change from pass to pass must not pile up.
  for (int64_t freed = 0; !spares.empty() && freed <= bytes;
       spares.erase(spares.begin())) {
    freed += spares.front().bytes();
    discard(std::move(spares.front()));
  }
  return allocate(device, bytes);
}

void Executable::Run::discard(Allocation memory) {
  flushLaunches();
  if (captured)
    captured->temporaries.push_back(std::move(memory));
  else
    heldBytes -= memory.bytes();
}

void Executable::Run::perform(const plan::Allocate &step) {
  constexpr int64_t worthPlacing = 1 << 20;
  perform(plan::Release{step.buffer});
  Buffer &buffer = buffers[step.buffer];
  int64_t bytes = frame[step.bytes];
  buffer.memory = takeSpare(bytes);
  if (bytes >= worthPlacing) {
    Scratch<uintptr_t, 32> others(buffers.size());
    size_t count = 0;
    for (const Buffer &other : buffers)
      if (other.start.handle)
        others[count++] = other.start.address();
    buffer.memory.keepApart({others.begin(), count});
  }
  buffer.start = buffer.memory.start();
  if (!step.zeroed || bytes <= 0)
    return;
  flushLaunches();
  device.zero(buffer.start, (bytes + 3) & -4, call.stream);
}

void Executable::Run::perform(const plan::Initialize &step) {
  const Allocation &data = executable.constants[nextStep - 1];
  const Allocation &memory = buffers[step.buffer].memory;
  if (!memory || memory.bytes() < data.bytes())
    throw Error(ErrorKind::Value, "invalid plan: data does not fit its buffer");
  flushLaunches();
  device.copy(memory.start(), data.start(), data.bytes(), call.stream);
}

void Executable::Run::perform(const plan::Release &step) {
  Buffer &buffer = buffers[step.buffer];
  buffer.start = {};
  letGo(std::move(buffer.memory));
}

void Executable::Run::perform(const plan::Launch &step) {
  int64_t units = frame[step.units];
  if (units <= 0)
    return;
  // The code for such a call shares the units among however many groups.
  if (call.options.grid > 0)
    units = std::min<int64_t>(units, call.options.grid);
  bool splitPointers = device.driver() == Driver::OpenCL;
  Scratch<int64_t, 128> words(step.parameters.size());
  int64_t *word = words.begin();
  for (auto [kind, id] : step.parameters) {
    using Kind = plan::KernelParameter::Kind;
    if (kind == Kind::Buffer) {
      Pointer start = buffers[id].start;
      *word++ = static_cast<int64_t>(
          splitPointers ? Pointer{start.handle}.address() : start.address());
    } else {
      *word++ =
          kind == Kind::BufferOffset ? buffers[id].start.offset : frame[id];
    }
  }
  Dispatch dispatch{step,        words,
                    units,       std::max<int64_t>(frame[step.grain], 1),
                    call.stream, call.supervisor};
  if (batch)
    batch->add(dispatch);
  else
    executable.code->launch(dispatch);
}

void Executable::Run::download(void *to, plan::BufferId buffer, int64_t offset,
                               int64_t bytes) {
  if (device.isGPU())
    call.supervisor.willBlock();
  flushLaunches();
  Pointer from = buffers[buffer].start;
  from.offset += offset;
  if (bytes > 0)
    device.download(to, from, bytes, call.stream);
}

void Executable::Run::perform(const plan::Fetch &step) {
  int64_t value = 0;
  download(&value, step.buffer, frame[step.offset], step.bytes);
  frame.set(step.variable, value);
}

void Executable::Run::perform(const plan::CheckFaults &step) {
  struct Fault {
    int64_t flag;
    int64_t value;
  };
  Scratch<Fault, 32> faults(step.faults.size());
  download(faults.begin(), step.buffer, 0,
           static_cast<int64_t>(faults.size() * sizeof(Fault)));
  for (size_t k = 0; k < faults.size(); ++k)
    if (faults[k].flag)
      frame.raise(step.faults[k], faults[k].value);
}

Results Executable::Run::collect() {
  auto results =
      std::make_unique<arrjit_results>(plan.results.size(), plan.returnsTuple);
  Scratch<plan::BufferId, 8> owners(plan.results.size());
  for (size_t index = 0; index < owners.size(); ++index) {
    const plan::Result &result = plan.results[index];
    if (result.kind == plan::Result::Kind::Scalar)
      results->items[index].value = frame.scalar(result);
    else
      owners[index] = ownerOf(result.buffer);
  }
  // Views come last, so that the array behind them is the one to own memory.
  for (bool views : {false, true})
    for (size_t index = 0; index < owners.size(); ++index)
      if (const plan::Result &result = plan.results[index];
          result.kind == plan::Result::Kind::Array &&
          result.traits.isView == views)
        collectArray(index, owners[index], *results);
  for (Buffer &buffer : buffers)
    if (captured && buffer.memory)
      discard(std::move(buffer.memory));
  return results;
}

/// The buffer that holds the memory which a reference stands for.
plan::BufferId Executable::Run::ownerOf(plan::BufferId id) const {
  if (buffers[id].memory || buffers[id].argument >= 0)
    return id;
  for (plan::BufferId other = 0; other < buffers.size(); ++other)
    if (buffers[other].memory &&
        buffers[other].start.handle == buffers[id].start.handle)
      return other;
  return id;
}

void Executable::Run::collectArray(size_t index, plan::BufferId id,
                                   arrjit_results &results) {
  arrjit_results::Item &item = results.items[index];
  const plan::ResultTraits &traits = plan.results[index].traits;
  item.info.is_view = traits.isView;
  item.info.is_converted = traits.isConverted;
  item.info.is_scalar = traits.isScalar;
  Buffer &buffer = buffers[id];
  Frame::Axes axes;
  arrjit_view view = frame.layout(index, axes);
  view.flags = traits.readOnly ? ARRJIT_VIEW_READ_ONLY : 0;
  auto place = [&](Pointer start, arrjit_device *where, Stream stream) {
    start.offset += view.offset;
    bool split = where && device.driver() == Driver::OpenCL;
    view.data = split ? start.handle : start.bytes();
    view.offset = split ? start.offset : 0;
    view.device = where;
    view.stream = stream;
    auto array = Ref<Array>::adopt(new Array(view));
    item.value = {ARRJIT_VALUE_ARRAY, {.array = array->view}};
    return array;
  };
  if (buffer.argument >= 0) {
    const View &given = call.arguments[buffer.argument].view;
    view.flags |= given.flags;
    arrjit_view whole = given;
    whole.data = view.data;
    whole.offset = 0;
    item.info.argument = call.publicNumber(buffer.argument);
    item.info.is_view |= !isSameArray(view, whole);
    item.layout = place(given.first(), given.device, given.stream);
    return;
  }
  if (call.staged && buffer.result < 0) {
    Allocation host = allocate(cpuDevice(), buffer.memory.bytes());
    copy(&Timings::copiesOut, host.bytes(),
         [&] { download(host.start().handle, id, 0, host.bytes()); });
    perform(plan::Release{id});
    buffer.start = host.start();
    buffer.memory = std::move(host);
  }
  bool onDevice = device.isGPU() && !call.staged;
  item.array = onDevice ? place(buffer.start, &device, streamUse.home)
                        : place(buffer.start, nullptr, nullptr);
  if (buffer.result >= 0) {
    const arrjit_results::Item &owner = results.items[buffer.result];
    item.array->base = owner.array;
    item.info.base = owner.info.is_view ? -1 : buffer.result;
    item.info.is_view |= !isSameArray(view, owner.array->view);
    return;
  }
  item.array->memory = std::move(buffer.memory);
  buffer.result = static_cast<int32_t>(index);
  if (captured)
    captured->results.push_back(item.array);
}

} // namespace arrjit::runtime
