// The routine that calls back into the host's language, as `print` does.

#include "RoutineCall.h"

#include "arrjit/Support/Error.h"

void arrjit_routine_host(const void *call) {
  using namespace arrjit;
  const auto &given = *static_cast<const runtime::RoutineCall *>(call);
  if (!given.supervisor.service)
    throw Error(ErrorKind::Unavailable,
                "the plan calls its host's functions, but has no host");
  given.supervisor.service->serve(given.arrays, given.sizes);
  given.supervisor.poll();
  given.supervisor.throwIfStopped();
}
