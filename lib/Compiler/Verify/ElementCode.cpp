#include "Verify.h"
#include "arrjit/Target/Declarations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace arrjit::verifier {
namespace {

/// Sums of costs must not overflow.
constexpr uint64_t mostCost = 1 << 20;

/// Upstream's other ops mean something else, or nothing, to some back end.
bool isPortable(Operation *op) {
  using namespace arith;
  return isa<ConstantOp, SelectOp, CmpIOp, CmpFOp, AddIOp, SubIOp, MulIOp,
             DivSIOp, DivUIOp, RemSIOp, RemUIOp, MinSIOp, MinUIOp, MaxSIOp,
             MaxUIOp, AndIOp, OrIOp, XOrIOp, ShLIOp, ShRSIOp, ShRUIOp, AddFOp,
             SubFOp, MulFOp, DivFOp, NegFOp, BitcastOp, ExtFOp, ExtSIOp,
             ExtUIOp, TruncFOp, TruncIOp, FPToSIOp, FPToUIOp, SIToFPOp,
             UIToFPOp>(op) ||
         isa<math::AbsFOp, math::CeilOp, math::CopySignOp, math::CtPopOp,
             math::FloorOp, math::FmaOp, math::RoundEvenOp, math::SqrtOp,
             math::TruncOp>(op) ||
         isa<scf::IfOp, scf::ForOp, scf::WhileOp, scf::ConditionOp,
             scf::YieldOp>(op);
}

/// The region of a reduction, a scan or an update that `op` is in, or null.
Region *combinerAround(Operation *op) {
  Region *region = op->getParentRegion();
  while (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(region->getParentOp()))
    region = region->getParentRegion();
  return isa<array::MapOp>(region->getParentOp()) ? nullptr : region;
}

/// A combiner is copied to wherever its tuples meet, and run any number of
/// times.
void verifyInCombiner(Operation *op, Region &combiner) {
  require((isPortable(op) && !isa<scf::ForOp>(op)) ||
              isa<kernel::MathOp, kernel::YieldOp>(op),
          op, "cannot stand in a combiner");
  for (Value operand : op->getOperands())
    require(combiner.isAncestor(operand.getParentRegion()), op,
            "uses a value from outside its combiner");
}

void verifyTypes(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.getArgumentTypes());
  for (Type type : op->getOperandTypes())
    if (!isa<kernel::BufferType>(type) || isPortable(op))
      types.push_back(type);
  for (Type type : types)
    if (!isScalar(type))
      fail(op, "has the type " + textOf(type) + ", which element code lacks");
}

CallTypes typesOf(Operation *op) {
  auto name = [](Type type) {
    return isa<kernel::BufferType>(type) ? "array" : textOf(type);
  };
  CallTypes types;
  llvm::append_range(types.inputs,
                     llvm::map_range(op->getOperandTypes(), name));
  llvm::append_range(types.results,
                     llvm::map_range(op->getResultTypes(), name));
  return types;
}

std::string describe(const CallTypes &types) {
  return "(" + llvm::join(types.inputs, ", ") + ") -> (" +
         llvm::join(types.results, ", ") + ")";
}

void verifyMath(kernel::MathOp op) {
  CallTypes given = typesOf(op);
  bool isDouble = !given.inputs.empty() && given.inputs.front() == "f64";
  std::optional<CallTypes> wanted =
      typesOfMath(op.getFunction().str(), isDouble ? "f64" : "f32");
  if (!wanted)
    fail(op, "names the unknown function '" + op.getFunction() + "'");
  require(given == *wanted, op,
          "needs the type " + describe(*wanted) + " for '" + op.getFunction() +
              "'");
}

void verifyCall(kernel::CallOp op) {
  StringRef name = op.getFunction();
  require(!name.empty() && !llvm::isDigit(name.front()) &&
              llvm::all_of(name,
                           [](char c) { return llvm::isAlnum(c) || c == '_'; }),
          op, "names '" + name + "', which is no C identifier");
  require(op.getCost() <= mostCost, op,
          "needs a cost from 0 to " + Twine(mostCost));
  require(op.getOnce() || !op.getOrdered(), op,
          "can be ordered only with 'once'");
  for (std::optional<ArrayRef<Expr>> exprs : {op.getOffsets(), op.getSizes()})
    for (const Expr &expr : exprs.value_or(ArrayRef<Expr>()))
      require(!expr.hasOperands(), op,
              "names an operand in an offset or a size");

  CallTypes wanted, given = typesOf(op);
  try {
    wanted = typesOfPrototype(op.getPrototype().str());
  } catch (const Error &error) {
    fail(op, "is malformed: " + error.message);
  }
  // C keeps a bool in a byte.
  auto fits = [](const std::string &type, const std::string &declared) {
    return type == declared || (type == "i1" && declared == "i8");
  };
  require(llvm::equal(given.inputs, wanted.inputs, fits) &&
              llvm::equal(given.results, wanted.results, fits),
          op, "needs the type " + describe(wanted) + " for its prototype");
}

} // namespace

bool isScalar(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) ||
         (type.isSignlessInteger() &&
          llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                             type.getIntOrFloatBitWidth()));
}

void verifyElementOp(Operation *op) {
  bool isOwn =
      isa<kernel::KernelDialect>(op->getDialect()) &&
      !isa<kernel::GridOp, kernel::LoopOp, kernel::ScanOp, kernel::LookBackOp>(
          op);
  require(isOwn || isPortable(op), op,
          isa<math::MathDialect>(op->getDialect())
              ? "cannot stand in element code: use kernel.math"
              : "cannot stand in element code");
  verifyTypes(op);
  if (Region *combiner = combinerAround(op))
    verifyInCombiner(op, *combiner);
  if (auto math = dyn_cast<kernel::MathOp>(op))
    verifyMath(math);
  else if (auto call = dyn_cast<kernel::CallOp>(op))
    verifyCall(call);
  else if (auto loop = dyn_cast<scf::WhileOp>(op))
    require(
        llvm::equal(loop.getConditionOp().getArgs(), loop.getBeforeArguments()),
        op, "needs a condition that passes on its own arguments, in order");
  else if (auto counted = dyn_cast<scf::ForOp>(op))
    require(counted.getInductionVar().getType().isInteger(64) &&
                isZeroInteger(counted.getLowerBound()) &&
                isOneInteger(counted.getStep()) && !counted.getUnsignedCmp(),
            op, "must count a signed i64 from 0 in steps of 1");
  else if (auto narrowing = dyn_cast<arith::TruncFOp>(op))
    require(!narrowing.getRoundingmode(), op, "can only round to nearest");
}

} // namespace arrjit::verifier
