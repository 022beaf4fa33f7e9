// The roots of unity that a program's transforms read. The compiler works them
// out, so they are correctly rounded on any device.

#ifndef ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_ROOTTABLE_H
#define ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_ROOTTABLE_H

#include "Butterflies.h"

#include "arrjit/Dialect/Array/IR/Array.h"

#include <complex>
#include <map>

namespace arrjit::frontend::fft {

/// One buffer at the start of the program. Its functions write element code.
class RootTable {
public:
  RootTable(Context &c, array::ProgramOp program) : c(c), program(program) {}

  /// exp(-2 pi i power / n), for a power below `count`.
  Complex root(ScalarKind kind, int64_t n, int64_t count, const Expr &power);
  /// That of power j * k and n = radix * span, laid out so that neighbours in j
  /// coalesce.
  Complex twiddle(ScalarKind kind, int64_t radix, int64_t span, int64_t k,
                  const Expr &j);
  /// Gives the buffer its contents.
  void finish();

private:
  enum class Run : uint8_t { Powers, Coarse, Fine, Twiddles };
  /// A run of entries, and the two numbers that define it.
  using Key = std::tuple<ScalarKind, Run, int64_t, int64_t>;

  Complex load(const Key &key, int64_t count, const Expr &position,
               llvm::function_ref<std::complex<long double>(int64_t)> entry);

  Context &c;
  array::ProgramOp program;
  array::AllocOp buffer;
  std::string contents;
  std::map<Key, int64_t> starts;
};

} // namespace arrjit::frontend::fft

#endif // ARRJIT_LIB_FRONTEND_DECOMPOSE_FOURIER_ROOTTABLE_H
