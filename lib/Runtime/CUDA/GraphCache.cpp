#include "GraphCache.h"

namespace arrjit::runtime::cuda {
namespace {

/// In all the graphs. The driver takes a few kilobytes for each.
constexpr size_t mostLaunches = 8192;
constexpr size_t mostSightings = 4096;

/// The launches of one graph take turns, so each stream has its own.
std::vector<int64_t> keyOf(std::span<const Dispatch> dispatches) {
  std::vector<int64_t> key = {
      reinterpret_cast<intptr_t>(dispatches.front().stream)};
  for (const Dispatch &dispatch : dispatches) {
    key.insert(key.end(), {dispatch.step.kernel, dispatch.units,
                           std::ssize(dispatch.words)});
    key.insert(key.end(), dispatch.words.begin(), dispatch.words.end());
  }
  return key;
}

size_t hashOf(std::span<const int64_t> key) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char *>(key.data()), key.size_bytes()});
}

} // namespace

/// The driver keeps it for as long as it is running.
Graph::~Graph() {
  if (api().isInherited())
    return;
  RelaxedScope scope(context);
  api().cuGraphExecDestroy(ready);
}

void Graph::launch(Stream stream) {
  std::scoped_lock guard(launching);
  ContextScope(context).run("launch a loop's kernels",
                            [&] { return api().cuGraphLaunch(ready, stream); });
}

/// Only a graph that was not used since the batch was last seen gives way. A
/// loop that is too long for the cache then keeps its first graphs, and does
/// not record them all again in each call.
bool GraphCache::makeRoom(size_t wanted, uint64_t lastSeen,
                          std::list<Entry> &evicted) {
  while (launches + wanted > mostLaunches) {
    if (entries.empty() || entries.front().lastUse > lastSeen)
      return false;
    launches -= entries.front().launches;
    byHash.erase(entries.front().hash);
    evicted.splice(evicted.end(), entries, entries.begin());
  }
  return true;
}

std::shared_ptr<Graph> GraphCache::find(std::span<const Dispatch> dispatches,
                                        const Record &record) {
  Key key = keyOf(dispatches);
  size_t hash = hashOf(key);
  // They are destroyed once the lock is free.
  std::list<Entry> evicted;
  std::scoped_lock guard(mutex);
  ++clock;
  if (auto found = byHash.find(hash); found != byHash.end()) {
    Entry &entry = *found->second;
    if (entry.key != key)
      return nullptr;
    entry.lastUse = clock;
    entries.splice(entries.end(), entries, found->second);
    return entry.graph;
  }

  // Recording costs as much as launching a few times, so one sighting is not
  // enough.
  if (sightings.size() >= mostSightings)
    sightings.clear();
  uint64_t lastSeen = std::exchange(sightings[hash], clock);
  if (lastSeen == 0 || !makeRoom(dispatches.size(), lastSeen, evicted))
    return nullptr;
  entries.push_back({std::move(key), hash, dispatches.size(), clock, record()});
  launches += dispatches.size();
  byHash[hash] = std::prev(entries.end());
  sightings.erase(hash);
  return entries.back().graph;
}

} // namespace arrjit::runtime::cuda
