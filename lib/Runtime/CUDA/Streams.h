// The order between a context's streams. A host may destroy one of its own at
// any time, and CUDA then gives the handle to the next. So such a handle is
// used only during the call that was given it, unless the host has shared it.

#ifndef ARRJIT_RUNTIME_CUDA_STREAMS_H
#define ARRJIT_RUNTIME_CUDA_STREAMS_H

#include "CUDADriver.h"

#include <array>

namespace arrjit::runtime::cuda {

/// See Device for the methods of the same names.
class Streams {
public:
  explicit Streams(Handle context) : context(context) {}
  Streams(const Streams &) = delete;
  Streams &operator=(const Streams &) = delete;
  ~Streams();

  StreamUse use(Stream stream, Outcome outcome);
  void order(Stream producer, Stream consumer);
  void orderAfterAll(Stream consumer);
  /// If `stream` is the home of graphs' results, orders it after their
  /// launches, which may be on any stream.
  void awaitGraphs(Stream stream);

private:
  uint64_t identify(Stream stream);
  bool isOwn(Stream stream) const;
  Stream own(std::atomic<Stream> &slot);
  template <typename Record> void await(Stream consumer, Record record);

  Handle context;
  /// The homes of arrays that were made on the host's streams, made as they are
  /// needed. Two streams with one home take turns, so there are many.
  std::array<std::atomic<Stream>, 32> homes = {};
  std::atomic<Stream> graphHome = nullptr;
};

} // namespace arrjit::runtime::cuda

#endif // ARRJIT_RUNTIME_CUDA_STREAMS_H
