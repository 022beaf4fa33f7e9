#include "LoopContext.h"

#include "arrjit/Dialect/Array/Transforms/Rewrites.h"

using namespace mlir;

namespace arrjit::array::loops {

bool LoopContext::isLikely(const Expr &condition) const {
  return array::isLikely(program, env, condition);
}

Attempt::Attempt(ForOp &loop, LoopContext &context)
    : loop(loop), context(context), block(loop->getBlock()),
      previous(loop->getPrevNode()), next(loop->getNextNode()),
      copy(loop->clone()), notes(context.notes) {}

llvm::iterator_range<Block::iterator> Attempt::steps() const {
  return {previous ? std::next(previous->getIterator()) : block->begin(),
          next ? next->getIterator() : block->end()};
}

bool Attempt::commit() {
  std::exchange(copy, nullptr)->erase();
  return true;
}

Attempt::~Attempt() {
  if (!copy)
    return;
  SmallVector<Operation *> made(llvm::make_pointer_range(steps()));
  for (Operation *op : made)
    op->dropAllReferences();
  for (Operation *op : made)
    op->erase();
  block->getOperations().insert(steps().end(), copy);
  loop = cast<ForOp>(copy);
  context.notes = std::move(notes);
}

SmallVector<Operation *> usersOf(Value buffer) {
  return llvm::filter_to_vector(buffer.getUsers(), [](Operation *user) {
    return user->getParentOfType<ProgramOp>();
  });
}

} // namespace arrjit::array::loops
