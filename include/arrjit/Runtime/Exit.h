// What the runtime does when the process exits.

#ifndef ARRJIT_RUNTIME_EXIT_H
#define ARRJIT_RUNTIME_EXIT_H

namespace arrjit::runtime {

/// The one function that the runtime gives to atexit. A driver's threads may
/// crash if they are still at work when its static objects are destroyed.
void finishOpenCLWork();

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_EXIT_H
