#include "Streams.h"

#include <algorithm>

namespace arrjit::runtime::cuda {
namespace {

/// In the id of a timeline that is ordered with its stream's home. The blocks
/// of that timeline may have work pending on either stream.
constexpr uint64_t withHomeBit = uint64_t{1} << 62;

bool isLegacy(Stream stream) {
  return reinterpret_cast<uintptr_t>(stream) == legacyStream;
}

} // namespace

Streams::~Streams() {
  if (api().isInherited())
    return;
  RelaxedScope scope(context);
  for (Stream stream : homes)
    if (stream)
      api().cuStreamDestroy(stream);
  if (graphHome)
    api().cuStreamDestroy(graphHome);
}

StreamUse Streams::use(Stream stream, Outcome outcome) {
  if (isLegacy(stream))
    return {{stream, legacyStream}, stream};
  StreamUse use{{stream}, stream};
  // A graph may run on any stream, so it takes no block with work pending.
  if (outcome != Outcome::Graph) {
    use.timeline.id = identify(stream);
    awaitGraphs(stream);
  }
  if (outcome == Outcome::Nothing || isOwn(stream))
    return use;
  use.share = SharedStream::find(stream);
  if (use.share)
    return use;
  if (outcome == Outcome::Graph) {
    use.home = own(graphHome);
  } else {
    use.home = own(homes[use.timeline.id % homes.size()]);
    use.timeline.id |= withHomeBit;
  }
  return use;
}

/// A driver that cannot tell has a new timeline for each call.
uint64_t Streams::identify(Stream stream) {
  static constinit std::atomic<uint64_t> calls = 0;
  unsigned long long id = 0;
  if (api().cuStreamGetId)
    ContextScope(context).run("use the stream",
                              [&] { return api().cuStreamGetId(stream, &id); });
  else
    id = calls++;
  return legacyStream + 1 + id;
}

bool Streams::isOwn(Stream stream) const {
  return stream == graphHome ||
         std::ranges::any_of(homes, [&](Stream own) { return own == stream; });
}

Stream Streams::own(std::atomic<Stream> &slot) {
  Stream known = slot;
  if (known)
    return known;
  RelaxedScope scope(context);
  Stream made = nullptr;
  scope.run("make a stream",
            [&] { return api().cuStreamCreate(&made, streamNonBlocking); });
  if (slot.compare_exchange_strong(known, made))
    return made;
  api().cuStreamDestroy(made);
  return known;
}

template <typename Record> void Streams::await(Stream consumer, Record record) {
  ContextScope(context).run("order two streams", [&] {
    Handle event = nullptr;
    Status status = api().cuEventCreate(&event, eventDisableTiming);
    if (status != success)
      return status;
    status = record(event);
    if (status == success)
      status = api().cuStreamWaitEvent(consumer, event, 0);
    api().cuEventDestroy(event);
    return status;
  });
}

void Streams::order(Stream producer, Stream consumer) {
  awaitGraphs(producer);
  await(consumer,
        [&](Handle event) { return api().cuEventRecord(event, producer); });
}

void Streams::orderAfterAll(Stream consumer) {
  if (!api().cuCtxRecordEvent)
    return ContextScope(context).run("finish its context's work",
                                     api().cuCtxSynchronize);
  await(consumer,
        [&](Handle event) { return api().cuCtxRecordEvent(context, event); });
}

void Streams::awaitGraphs(Stream stream) {
  if (stream != graphHome)
    return;
  try {
    orderAfterAll(stream);
  } catch (Error &error) {
    error.message += ". While a graph is being captured, a call on its results "
                     "must be given the stream";
    throw;
  }
}

} // namespace arrjit::runtime::cuda
