// LLVM 22's SPIR-V writer keeps its labels in a static object, keyed by
// address, and never clears them. Once an address is reused, a later module
// gets an earlier one's ids:
// https://github.com/llvm/llvm-project/issues/160613.
//
// The object's type is in no installed header. So the build reads its size from
// LLVM's archive, and this destroys it and puts back the bytes that it had when
// new. The build fails if the archive lacks the object or its destructor.

#include "SPIRV/Writer.h"

#include "arrjit/Support/Checkpoint.h"
#include "arrjit/Support/Platform.h"

#include <array>
#include <memory>

using WriterState = std::array<char, ARRJIT_SPIRV_STATE_BYTES>;
extern WriterState writerState asm("_ZN4llvm19SPIRVModuleAnalysis3MAIE");
void destroy(WriterState *) asm("_ZN4llvm5SPIRV18ModuleAnalysisInfoD2Ev");

namespace arrjit::target {
namespace {

std::mutex mutex;
constinit WriterState unused = {};
constinit bool isSaved = false;

/// A fork cannot wait for a long module, so its child drops a half-written one.
[[maybe_unused]] const bool forkHandler = onFork(nullptr, nullptr, [] {
  std::construct_at(&mutex);
  if (isSaved)
    writerState = unused;
});

} // namespace

std::unique_lock<std::mutex> takeSPIRVWriter() {
  std::unique_lock guard(mutex, std::defer_lock);
  {
    WaitScope waiting;
    guard.lock();
  }
  if (isSaved) {
    destroy(&writerState);
    writerState = unused;
  } else {
    unused = writerState;
    isSaved = true;
  }
  return guard;
}

} // namespace arrjit::target
