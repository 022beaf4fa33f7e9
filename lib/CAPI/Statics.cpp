// The library's static objects, LLVM's among them, are never destroyed, since
// another thread may be compiling when the process exits. The linker sends the
// registration of each destructor here.

#include "arrjit/Runtime/Exit.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __real___cxa_atexit(void (*)(), void *, void *);

extern "C" int __wrap___cxa_atexit(void (*function)(), void *object,
                                   void *library) {
  return function == arrjit::runtime::finishDriverWork
             ? __real___cxa_atexit(function, object, library)
             : 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
