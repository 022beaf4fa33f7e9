// Lets results that come in short pieces bypass a CPU's cache. The pieces are
// joined on the stack, and leave it as whole lines.

#ifndef ARRJIT_LIB_CONVERSION_OUTBOX_H
#define ARRJIT_LIB_CONVERSION_OUTBOX_H

#include "Function.h"

namespace arrjit::lowering {

class Outbox {
public:
  /// A piece is the points of the grid that differ only in `piece`'s indices.
  /// Takes each buffer of which one fills a short range, and the next goes on.
  Outbox(Function &function, const kernel::Space &piece);

  bool isUsed() const { return !boxes.empty(); }
  /// `write` writes the code of the whole piece that starts at `first`.
  void collect(const Frame &first, llvm::function_ref<void()> write);
  /// Sends off the rest. It must end the kernel.
  void close();

private:
  struct Box {
    Value buffer;
    /// Of a piece, in bytes.
    Expr offset, size;
    Value stack;
    /// Where three offsets in the buffer are kept: of the line that the stack
    /// starts with, and of the ends of what it holds.
    Value line, begin, end;
  };

  Value get(Value variable);
  void copyPlainly(const Box &box, Value end);
  void restart(const Box &box, Value offset);
  void streamLines(const Box &box);

  Function &function;
  Code &code;
  llvm::SmallVector<Box, 1> boxes;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_OUTBOX_H
