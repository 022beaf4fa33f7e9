// A count of references for a CUstream, which CUDA does not keep.

#ifndef ARRJIT_RUNTIME_SHAREDSTREAM_H
#define ARRJIT_RUNTIME_SHAREDSTREAM_H

#include "arrjit/Runtime/BufferPool.h"
#include "arrjit/Support/Ref.h"

struct arrjit_stream_share {};

namespace arrjit::runtime {

/// A host's stream that stays alive for as long as this does. See
/// arrjit_stream_share_create.
class SharedStream : public arrjit_stream_share, public RefCounted {
public:
  static Ref<SharedStream> create(Stream stream, void (*releaseOwner)(void *),
                                  void *owner);
  /// Null if the host may destroy the stream at any time.
  static Ref<SharedStream> find(Stream stream);

  ~SharedStream() override;

private:
  explicit SharedStream(Stream stream) : stream(stream) {}

  Stream stream;
  void (*releaseOwner)(void *) = nullptr;
  void *owner = nullptr;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_SHAREDSTREAM_H
