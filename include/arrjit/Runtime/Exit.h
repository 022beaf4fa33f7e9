// A driver may crash if it is still at work when the process destroys its
// static objects, so exit first lets it come to rest.

#ifndef ARRJIT_RUNTIME_EXIT_H
#define ARRJIT_RUNTIME_EXIT_H

#include "arrjit/Support/TargetInfo.h"

namespace arrjit::runtime {

/// While one exists, exit waits. Once exit has begun, making one throws.
class DriverActivity {
public:
  DriverActivity();
  DriverActivity(const DriverActivity &) = delete;
  DriverActivity &operator=(const DriverActivity &) = delete;
  ~DriverActivity();
};

/// Exit handlers run last to first, so this is called once a driver has loaded
/// some code, and its compiler has added its own.
void finishAtExit(Driver driver);

/// PoCL compiles during a launch, and adds more handlers then. The main
/// thread's own destructors run before any of them, so it calls this as it uses
/// a device.
void finishAtExitOfMainThread();

/// The one function that the runtime gives to atexit.
void finishDriverWork();

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_EXIT_H
