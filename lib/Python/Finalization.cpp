// Once the interpreter is finalising, Python before 3.14 ends any other thread
// that asks for the GIL, with pthread_exit. That unwinds the stack, which would
// drop references without the GIL, and abort in a frame that may not throw. So
// the thread waits for the process to end instead, as it does in later Pythons.
//
// Any call into Python may ask for the GIL. Rather than guard each one, the
// linker sends the unwinder here for every frame of this extension.

#include <unistd.h>
#include <unwind.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" _Unwind_Reason_Code
__real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                            _Unwind_Exception *, _Unwind_Context *);

extern "C" _Unwind_Reason_Code __wrap___gxx_personality_v0(
    int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
    _Unwind_Exception *exception, _Unwind_Context *context) {
  if (actions & _UA_FORCE_UNWIND)
    while (true)
      pause();
  return __real___gxx_personality_v0(version, actions, kind, exception,
                                     context);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
