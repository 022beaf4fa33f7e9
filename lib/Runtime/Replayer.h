// A loop's small kernels take less time to run than to launch. Where a stretch
// of launches keeps coming back, it is recorded and then started as one.

#ifndef ARRJIT_RUNTIME_REPLAYER_H
#define ARRJIT_RUNTIME_REPLAYER_H

#include "arrjit/Runtime/Device.h"

#include <map>

namespace arrjit::runtime {

/// Holds launches back, so flush() must come before any other use of the stream
/// or of their memory.
class Replayer {
public:
  Replayer(Code &code, Stream stream, Supervisor &supervisor)
      : code(code), stream(stream), supervisor(supervisor) {}

  void add(const Dispatch &dispatch);
  void endPass();
  void flush();

private:
  struct Launch {
    const plan::Launch *step;
    int64_t units;
    size_t words;

    auto operator<=>(const Launch &) const = default;
  };
  struct Stretch {
    std::vector<Launch> launches;
    std::vector<int64_t> words;

    auto operator<=>(const Stretch &) const = default;
  };
  struct History {
    int sightings = 0;
    Code::Recording recording;
  };

  std::vector<Dispatch> dispatches();

  Code &code;
  Stream stream;
  Supervisor &supervisor;
  Stretch pending;
  std::map<Stretch, History> seen;
  unsigned passes = 0;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_REPLAYER_H
