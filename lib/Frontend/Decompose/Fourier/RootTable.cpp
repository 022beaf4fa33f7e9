#include "RootTable.h"

#include "arrjit/Support/Fourier.h"

#include <bit>

namespace arrjit::frontend::fft {
namespace {

/// Beyond this many, a root is a coarse one turned by a small step.
constexpr int64_t longestRun = 4096;

template <typename T> void append(std::string &bytes, long double number) {
  auto rounded =
      std::bit_cast<std::array<char, sizeof(T)>>(static_cast<T>(number));
  bytes.append(rounded.begin(), rounded.end());
}

} // namespace

Complex
RootTable::load(const Key &key, int64_t count, const Expr &position,
                llvm::function_ref<std::complex<long double>(int64_t)> entry) {
  if (!buffer) {
    auto at = mlir::OpBuilder::atBlockBegin(program.getBody());
    buffer =
        array::AllocOp::create(at, program.getLoc(), Expr(0), /*zeroed=*/false,
                               "it holds a transform's roots of unity");
  }
  ScalarKind kind = std::get<ScalarKind>(key);
  auto [start, isNew] = starts.try_emplace(key);
  if (isNew) {
    contents.resize(llvm::alignTo(contents.size(), 16));
    start->second = std::ssize(contents);
    auto *add = kind == ScalarKind::Float32 ? append<float> : append<double>;
    for (int64_t k = 0; k < count; ++k) {
      std::complex<long double> root = entry(k);
      add(contents, root.real());
      add(contents, root.imag());
    }
  }
  return loadComplex(c, {buffer.getResult().getAsOpaquePointer()},
                     start->second + 2 * scalarSize(kind) * position, kind);
}

Complex RootTable::root(ScalarKind kind, int64_t n, int64_t count,
                        const Expr &power) {
  if (count <= longestRun)
    return load({kind, Run::Powers, n, count}, count, power,
                [&](int64_t k) { return fourier::rootOfUnity(k, n); });
  int64_t steps = int64_t{1} << (std::bit_width<uint64_t>(count) / 2);
  Complex coarse =
      load({kind, Run::Coarse, n, count}, (count + steps - 1) / steps,
           floorDiv(power, steps),
           [&](int64_t k) { return fourier::rootOfUnity(k * steps, n); });
  // Less 1, a step is small, and so is its rounding error.
  Complex fine =
      load({kind, Run::Fine, n, count}, steps, mod(power, steps),
           [&](int64_t k) { return fourier::rootOfUnity(k, n) - 1.0L; });
  return coarse + multiply(c, coarse, fine);
}

Complex RootTable::twiddle(ScalarKind kind, int64_t radix, int64_t span,
                           int64_t k, const Expr &j) {
  return load({kind, Run::Twiddles, radix, span}, (radix - 1) * span,
              (k - 1) * span + j, [&](int64_t at) {
                return fourier::rootOfUnity((at / span + 1) * (at % span),
                                            radix * span);
              });
}

void RootTable::finish() {
  if (!buffer)
    return;
  buffer.setBytes(std::ssize(contents));
  mlir::OpBuilder at(program.getContext());
  at.setInsertionPointAfter(buffer);
  array::InitializeOp::create(at, buffer.getLoc(), buffer,
                              llvm::StringRef(contents));
}

} // namespace arrjit::frontend::fft
