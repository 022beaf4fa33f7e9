#include "arrjit/Runtime/SharedStream.h"

#include "arrjit/Runtime/Platform.h"

#include <unordered_map>

namespace arrjit::runtime {
namespace {

/// Guarded by Lock::Streams, and never destroyed.
std::unordered_map<Stream, SharedStream *> &shared() {
  static auto &streams = *new std::unordered_map<Stream, SharedStream *>;
  return streams;
}

} // namespace

Ref<SharedStream>
SharedStream::create(Stream stream, void (*releaseOwner)(void *), void *owner) {
  // One owner is enough to keep a stream alive.
  if (Ref<SharedStream> known = find(stream)) {
    if (releaseOwner)
      releaseOwner(owner);
    return known;
  }
  auto made = Ref<SharedStream>::adopt(new SharedStream(stream));
  auto guard = lock(Lock::Streams);
  shared()[stream] = made.get();
  made->releaseOwner = releaseOwner;
  made->owner = owner;
  return made;
}

Ref<SharedStream> SharedStream::find(Stream stream) {
  auto guard = lock(Lock::Streams);
  auto found = shared().find(stream);
  if (found == shared().end() || !found->second->tryRetain())
    return {};
  return Ref<SharedStream>::adopt(found->second);
}

SharedStream::~SharedStream() {
  {
    auto guard = lock(Lock::Streams);
    if (auto found = shared().find(stream);
        found != shared().end() && found->second == this)
      shared().erase(found);
  }
  if (releaseOwner)
    releaseOwner(owner);
}

} // namespace arrjit::runtime
