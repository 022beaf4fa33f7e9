// A write-combining buffer lets results that come in short pieces bypass the
// cache. The pieces are joined on the stack, and leave it as whole lines.

#ifndef ARRJIT_LIB_CODEGEN_CPU_WRITECOMBINER_H
#define ARRJIT_LIB_CODEGEN_CPU_WRITECOMBINER_H

#include "Common/Strategy.h"

namespace arrjit::codegen::cpu {

class WriteCombiner {
public:
  /// A piece is the points of the grid that differ only in `piece`'s indices.
  /// Takes each buffer of which one fills a short range, and the next goes on.
  static void configure(Configurator &c, const kernel::Space &piece);

  WriteCombiner(KernelFunction &function, const kernel::Space &piece);

  bool isUsed() const { return !slots.empty(); }
  /// `write` writes the code of the whole piece that starts at `first`.
  void collect(const LaneContext &first, llvm::function_ref<void()> write);
  /// Stores the rest. It must end the kernel.
  void close();

private:
  struct Slot {
    Value buffer;
    /// Of a piece, in bytes.
    Expr offset, size;
    Value stack;
    /// Where three offsets in the buffer are kept: of the line that the stack
    /// starts with, and of the ends of what it holds.
    Value line, begin, end;
  };

  Value get(Value variable);
  void copyPlainly(const Slot &slot, Value end);
  void restart(const Slot &slot, Value offset);
  void streamLines(const Slot &slot);

  KernelFunction &function;
  VectorBuilder &builder;
  llvm::SmallVector<Slot, 1> slots;
};

} // namespace arrjit::codegen::cpu

#endif // ARRJIT_LIB_CODEGEN_CPU_WRITECOMBINER_H
