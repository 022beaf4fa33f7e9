// What the platform layer does alike on every system.

#include "arrjit/Runtime/Platform.h"

#include "arrjit/Support/Error.h"

#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace arrjit::runtime {

void *findInSystem(const std::string &name) {
  static const auto &libraries = *[] {
    auto *opened = new std::vector<SharedLibrary>;
    for (const char *path : systemLibraries()) {
      try {
        opened->emplace_back(path);
      } catch (const Error &) {
        // It matters only to code that needs one of its functions.
        continue;
      }
    }
    return opened;
  }();
  for (const SharedLibrary &library : libraries)
    if (void *address = library.find(name.c_str()))
      return address;
  return nullptr;
}

#ifdef __x86_64__

void relaxProcessor() { _mm_pause(); }

unsigned widestVectorBytes() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return 64;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 32
                                                                         : 16;
}

// Writing the control register is slow, so it is left alone when it is right.
constexpr unsigned defaultControl = 0x1F80;
constexpr unsigned exceptionFlags = 0x3F;

DefaultFloatMode::DefaultFloatMode() : saved(_mm_getcsr()) {
  if ((saved & ~exceptionFlags) != defaultControl)
    _mm_setcsr(defaultControl);
}

DefaultFloatMode::~DefaultFloatMode() {
  if ((saved & ~exceptionFlags) != defaultControl)
    _mm_setcsr(saved);
}

#else

void relaxProcessor() { std::this_thread::yield(); }

unsigned widestVectorBytes() { return 16; }

DefaultFloatMode::DefaultFloatMode() {
  std::fegetenv(&saved);
  std::fesetenv(FE_DFL_ENV);
}

DefaultFloatMode::~DefaultFloatMode() { std::fesetenv(&saved); }

#endif

} // namespace arrjit::runtime
