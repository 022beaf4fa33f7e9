// For files that compile their kernels once for each width of vector.

#ifndef ARRJIT_RUNTIME_LIBRARY_WIDEVECTORS_H
#define ARRJIT_RUNTIME_LIBRARY_WIDEVECTORS_H

// On Windows, GCC does not align the stack for wider vectors.
#if defined(__x86_64__) && !defined(_WIN32)
#define ARRJIT_WIDE_VECTORS
#endif

#define ARRJIT_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define ARRJIT_BEGIN_TARGET(features)                                          \
  ARRJIT_PRAGMA(clang attribute push(__attribute__((target(features))),        \
                                     apply_to = function))
#define ARRJIT_END_TARGET ARRJIT_PRAGMA(clang attribute pop)
#else
#define ARRJIT_BEGIN_TARGET(features)                                          \
  ARRJIT_PRAGMA(GCC push_options) ARRJIT_PRAGMA(GCC target(features))
#define ARRJIT_END_TARGET ARRJIT_PRAGMA(GCC pop_options)
#endif

#define ARRJIT_BEGIN_AVX2 ARRJIT_BEGIN_TARGET("avx2,fma")
#define ARRJIT_BEGIN_AVX512 ARRJIT_BEGIN_TARGET("avx512f,avx2,fma")

#ifdef ARRJIT_WIDE_VECTORS
namespace arrjit::runtime {

inline bool hasAVX2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
inline bool hasAVX512() { return __builtin_cpu_supports("avx512f"); }

} // namespace arrjit::runtime
#endif

#endif // ARRJIT_RUNTIME_LIBRARY_WIDEVECTORS_H
