#include "Uses.h"

namespace arrjit::fusion {
namespace {

/// Whether two uses are one, or other lanes of one iteration.
bool sharesIteration(const Use &a, const Use &b) {
  return a.owner == b.owner && a.branch == b.branch &&
         llvm::equal(a.at, b.at, [](const Expr &p, const Expr &q) {
           return p == q || (p.constant() && q.constant());
         });
}

} // namespace

size_t countEvaluations(llvm::ArrayRef<Use> uses) {
  size_t count = 0;
  for (auto [k, use] : llvm::enumerate(uses))
    count += llvm::none_of(uses.take_front(k), [&use = use](const Use &other) {
      return sharesIteration(use, other);
    });
  return count;
}

} // namespace arrjit::fusion
