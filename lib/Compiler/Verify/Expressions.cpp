#include "Verify.h"

using namespace mlir;

namespace arrjit::verifier {
namespace {

/// Passes number their own after the program's, and a plan has 2^20 variables.
constexpr uint64_t mostNumbers = 1 << 19;

/// What is wrong with a leaf, or nothing.
std::string findProblem(const Expr &leaf, const Signature &signature) {
  using enum ExprKind;
  auto first = static_cast<uint64_t>(leaf.immediate(0)),
       second = static_cast<uint64_t>(leaf.immediate(1));
  if (leaf.kind() == Constant)
    return {};
  if (llvm::is_contained({Variable, Index, Operand}, leaf.kind()))
    return first < mostNumbers
               ? ""
               : "numbers must be below " + std::to_string(mostNumbers);
  if (leaf.kind() == Overlap && first >= second)
    return "the earlier argument must come first";

  uint64_t number = leaf.kind() == Overlap ? second : first;
  std::string name = "argument " + std::to_string(number);
  if (number >= signature.arguments.size())
    return "the signature has no " + name;
  const ArgumentType &type = signature.arguments[number];
  if (leaf.kind() == Scalar) {
    if (type.kind != ArgumentKind::Scalar && type.kind != ArgumentKind::Weak)
      return name + " is not a scalar";
    return second < llvm::divideCeil(type.dtype.size(), 8)
               ? ""
               : name + " has no word " + std::to_string(second);
  }
  if (type.kind != ArgumentKind::Array)
    return name + " is not an array";
  if (leaf.kind() == Overlap)
    return findProblem(Expr::leaf(Address, leaf.immediate(0)), signature);
  return leaf.kind() == Address || second < type.rank
             ? ""
             : name + " has no axis " + std::to_string(second);
}

} // namespace

void verifyExpr(Operation *op, const Expr &expr, const Signature &signature) {
  using enum ExprKind;
  expr.walk([&](const Expr &part) {
    if (part.operands().empty()) {
      if (std::string problem = findProblem(part, signature); !problem.empty())
        fail(op, "uses '" + part.str() + "', but " + problem);
    } else if (!part.isHost() &&
               !llvm::is_contained({Add, Mul, Div, Min, Max, And, Or, Xor, Eq,
                                    Lt, Select, Inside},
                                   part.kind())) {
      fail(op, "applies '" + Twine(exprKindInfo(part.kind()).spelling) +
                   "' to an index or an operand, but only the host has it");
    }
  });
}

} // namespace arrjit::verifier
