// The graphs of the batches of launches that keep coming back, within one call
// of a plan or from one call to the next.

#ifndef ARRJIT_RUNTIME_CUDA_GRAPHCACHE_H
#define ARRJIT_RUNTIME_CUDA_GRAPHCACHE_H

#include "CUDADriver.h"

#include <list>
#include <mutex>
#include <unordered_map>

namespace arrjit::runtime::cuda {

/// An instantiated graph. It keeps no memory alive, and so is launched only in
/// place of launches with the same addresses.
class Graph {
public:
  Graph(Handle context, Handle ready) : context(context), ready(ready) {}
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;
  ~Graph();

  void launch(Stream stream);

private:
  Handle context, ready;
  /// The driver lets one thread at a time use a graph.
  std::mutex launching;
};

/// Any thread may use it.
class GraphCache {
public:
  using Record = std::function<std::shared_ptr<Graph>()>;

  /// The graph for just these launches. `record` makes one, if they have been
  /// seen before and there is room. Otherwise it is null.
  std::shared_ptr<Graph> find(std::span<const Dispatch> dispatches,
                              const Record &record);

private:
  using Key = std::vector<int64_t>;
  struct Entry {
    Key key;
    size_t hash = 0, launches = 0;
    uint64_t lastUse = 0;
    std::shared_ptr<Graph> graph;
  };

  bool makeRoom(size_t wanted, uint64_t lastSeen, std::list<Entry> &evicted);

  std::mutex mutex;
  /// The least recently used is first.
  std::list<Entry> entries;
  std::unordered_map<size_t, std::list<Entry>::iterator> byHash;
  /// When each batch that has no graph was last seen, by its hash.
  std::unordered_map<size_t, uint64_t> sightings;
  size_t launches = 0;
  uint64_t clock = 0;
};

} // namespace arrjit::runtime::cuda

#endif // ARRJIT_RUNTIME_CUDA_GRAPHCACHE_H
