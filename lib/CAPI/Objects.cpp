// What emitted object files call.

#include "Boundary.h"

#include "arrjit/Runtime/Stored.h"

using namespace arrjit::capi;
using namespace arrjit::runtime;

arrjit_status arrjit_object_call(void *entry, void *const *parameters,
                                 const arrjit_call_options *options,
                                 arrjit_error **error) {
  return guarded(error, [&] {
    callObject(*static_cast<ObjectEntry *>(required(entry, "entry")),
               required(parameters, "parameters"), readOptions(options));
  });
}

int32_t arrjit_should_stop() { return kernelShouldStop(); }
