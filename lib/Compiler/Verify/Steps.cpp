// The pass itself, which goes through a program's steps in order.

#include "Verify.h"
#include "arrjit/Compiler/Passes.h"
#include "arrjit/Dialect/Array/IR/Hints.h"
#include "arrjit/Dialect/Kernel/Analysis/HostLoops.h"
#include "arrjit/Dialect/Kernel/IR/ElementCode.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"
#include "arrjit/arrjit.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace arrjit::array;

namespace arrjit {

#define GEN_PASS_DEF_VERIFYARRAYSTAGE
#include "arrjit/Compiler/Passes.h.inc"

namespace verifier {
namespace {

/// Fusion numbers the indices of its own loops from here.
constexpr size_t mostAxes = 64;
/// What only passes set.
constexpr StringLiteral laterAttributes[] = {"config", "outlined", "bounded",
                                             "host", "imported"};

/// A host variable, or a reference.
using Name = std::variant<Expr, Operation *>;

std::string describe(const Name &name) {
  const auto *variable = std::get_if<Expr>(&name);
  return variable ? "'" + variable->str() + "'" : "a reference";
}

SmallVector<Name> namesSetBy(AssignOp assign) {
  SmallVector<Name> names;
  if (!assign)
    return names;
  llvm::append_range(names, assign.getVariables());
  for (Value reference : assign.getReferences())
    names.emplace_back(reference.getDefiningOp());
  return names;
}

AssignOp closingAssign(Block &block) {
  return block.empty() ? nullptr : dyn_cast<AssignOp>(block.back());
}

bool isHintFor(Operation *op, NamedAttribute hint) {
  if (hint.getName() == assumedAttrName)
    return isa<arith::MinSIOp, arith::MaxSIOp>(op);
  if (hint.getName() == kernel::tripsAttrName)
    return isa<scf::ForOp>(op) && isa<kernel::ExprAttr>(hint.getValue());
  if (hint.getName() == compactsAttrName)
    return isa<MapOp>(op) && isa<kernel::ExprListAttr>(hint.getValue());
  return hint.getName() == unstoppedAttrName && isa<arith::AndIOp>(op);
}

/// Fusion reads a seed at index 0 of the reduced axes, which may be empty.
void verifySeeds(ReduceOp reduce) {
  auto isBroadcast = [&](const Expr &at) {
    return llvm::none_of(reduce.getAxes(), [&](int64_t axis) {
      return at.uses(Expr::index(axis));
    });
  };
  for (Value seed : reduce.getSeeds()) {
    auto view = seed.getDefiningOp<ViewOp>();
    require(view && llvm::all_of(view.getMap(), isBroadcast), reduce,
            "needs seeds that are views, broadcast along the reduced axes");
  }
}

class StepVerifier {
public:
  explicit StepVerifier(ProgramOp program)
      : program(program),
        signature(kernel::valueOrDefault(program.getSignatureAttr())) {}

  void run();

private:
  /// Leaves the scope as it was.
  void visit(Block &block);
  void visit(Operation *op);
  void verify(ArgumentOp op);
  void verify(AssignOp op);
  void verify(FetchOp op);
  void verify(ForOp op);
  void verify(IfOp op);
  void verify(WhileOp op);
  void verify(ResultOp op);
  void verify(HostResultOp op);

  void verifyAttributes(Operation *op);
  void verifyUses(Operation *op);
  void verifyUse(Operation *op, const Expr &expr);
  void verifyUse(Operation *op, Value buffer);
  void verifyType(Operation *op, ArrayType type);
  void addResult(Operation *op);
  void define(Operation *op, const Name &name);

  ProgramOp program;
  const Signature &signature;
  /// What has a value here, and the same in the order of definition.
  std::unordered_set<Name> visible;
  std::vector<Name> scope;
  DenseSet<unsigned> arguments;
  bool hasReferences = false;
  unsigned results = 0;
};

void StepVerifier::define(Operation *op, const Name &name) {
  if (const auto *variable = std::get_if<Expr>(&name))
    verifyExpr(op, *variable, signature);
  if (!visible.insert(name).second)
    fail(op,
         "sets " + describe(name) + " again, as only the end of its loop may");
  scope.push_back(name);
}

void StepVerifier::verifyUse(Operation *op, const Expr &expr) {
  verifyExpr(op, expr, signature);
  // A reference is described by what is assigned along with it.
  if (expr.hasVariables() && !isa<ReferenceOp>(op))
    expr.walk([&](const Expr &part) {
      if (part.kind() == ExprKind::Variable && !visible.contains(part))
        fail(op, "uses '" + part.str() + "', which is not set here");
    });
}

void StepVerifier::verifyUse(Operation *op, Value buffer) {
  if (auto reference = buffer.getDefiningOp<ReferenceOp>())
    require(visible.contains(reference.getOperation()), op,
            "uses a reference that is not set here");
}

void StepVerifier::verifyType(Operation *op, ArrayType type) {
  if (!isScalar(type.getElementType()))
    fail(op, "gives an array of " + textOf(type.getElementType()) +
                 ", which element code lacks");
  require(type.getRank() <= mostAxes, op,
          "gives an array of more than " + Twine(mostAxes) + " axes");
  for (const Expr &extent : type.getShape()) {
    verifyUse(op, extent);
    if (!extent.isHost() || extent.constant().value_or(0) < 0)
      fail(op,
           "gives an array with the impossible extent '" + extent.str() + "'");
  }
}

void StepVerifier::verifyAttributes(Operation *op) {
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    require(isHintFor(op, attribute), op,
            "cannot have the attribute '" + attribute.getName().strref() + "'");
  if (auto trips = op->getAttrOfType<kernel::ExprAttr>(kernel::tripsAttrName)) {
    verifyExpr(op, trips.getValue(), signature);
    require(trips.getValue().isHost() && !trips.getValue().hasVariables(), op,
            "needs 'trips' in terms of the arguments alone");
  }
  if (std::optional<kernel::Subscripts> subscripts =
          kernel::Subscripts::of(op)) {
    const kernel::Layout &layout = subscripts->layout.getValue();
    verifyExpr(op, layout.offset, signature);
    for (const Expr &extent : layout.shape)
      verifyExpr(op, extent, signature);
  }
  for (StringRef name : laterAttributes)
    require(!op->getAttr(name), op,
            "has '" + name + "', which only passes set");
  if (auto identities = op->getAttrOfType<ArrayAttr>("identities"))
    require(llvm::all_of(identities, llvm::IsaPred<IntegerAttr, FloatAttr>), op,
            "needs numbers as its identities");
}

void StepVerifier::verifyUses(Operation *op) {
  verifyAttributes(op);
  kernel::forEachValue(op, [&](const Expr &expr) { verifyUse(op, expr); });
  for (Type type : op->getResultTypes())
    if (auto array = dyn_cast<ArrayType>(type))
      verifyType(op, array);
  auto assign = dyn_cast<AssignOp>(op);
  for (Value buffer : assign ? assign.getSources() : op->getOperands())
    verifyUse(op, buffer);
}

void StepVerifier::verify(ArgumentOp op) {
  require(op->getParentOp() == program && !hasReferences, op,
          "must stand in the program's own block, before any reference");
  unsigned number = op.getNumber();
  require(number < signature.arguments.size() &&
              signature.arguments[number].kind == ArgumentKind::Array,
          op,
          "names argument " + Twine(number) +
              ", which the signature does not have as an array");
  require(arguments.insert(number).second, op,
          "names argument " + Twine(number) + " again");
}

void StepVerifier::verify(AssignOp op) {
  bool isLast = !op->getNextNode();
  if (isLast && isa<WhileOp>(op->getParentOp()))
    return;
  require(
      isLast ? isa<IfOp>(op->getParentOp()) : isa<WhileOp>(op->getNextNode()),
      op,
      "must stand just before an 'array.while', or last in one or in a branch");
  for (const Name &name : namesSetBy(op))
    define(op, name);
}

void StepVerifier::verify(FetchOp op) {
  require(op.getAlignment() == 1, op, "has 'alignment', which only passes set");
  define(op, Expr::leaf(ExprKind::Variable, op.getVariable()));
}

void StepVerifier::verify(IfOp op) {
  for (Region &side : op->getRegions())
    visit(side.front());
  for (Region &side : op->getRegions())
    for (const Name &name : namesSetBy(closingAssign(side.front())))
      if (!visible.contains(name))
        define(op, name);
}

// What a loop carries without a first value may still be used in the loop, by a
// later iteration.

void StepVerifier::verify(ForOp op) {
  verifyAttributes(op);
  for (const Expr &bound : {op.getLower(), op.getUpper()})
    verifyUse(op, bound);
  for (auto [variable, first] :
       llvm::zip(op.getVariables(), op.getInitialValues()))
    if (first != variable)
      verifyUse(op, first);
  for (auto [reference, first] :
       llvm::zip(op.getReferences(), op.getInitialBuffers()))
    if (first != reference)
      verifyUse(op, first);

  for (const Expr &variable : op.getVariables())
    define(op, variable);
  for (Value reference : op.getReferences())
    define(op, reference.getDefiningOp());
  define(op, op.getInduction());
  verifyUse(op, op.getCondition().value_or(1));
  visit(*op.getBody());
  visible.erase(scope.back());
  scope.pop_back();
}

void StepVerifier::verify(WhileOp op) {
  require(op.getNoalias().empty(), op, "has 'noalias', which only passes set");
  SmallVector<Name> initialised =
      namesSetBy(dyn_cast_if_present<AssignOp>(op->getPrevNode()));
  AssignOp next = closingAssign(*op.getBody());
  for (const Name &name : namesSetBy(next))
    if (!llvm::is_contained(initialised, name))
      define(next, name);
  verifyUses(op);
  visit(*op.getBody());
}

void StepVerifier::addResult(Operation *op) {
  require(op->getParentOp() == program, op,
          "must stand in the program's own block");
  require(++results == 1 || program.getReturnsTuple(), op,
          "is a second result, but the program has no 'returns_tuple'");
}

void StepVerifier::verify(ResultOp op) {
  addResult(op);
  require(op.getShape().size() <= ARRJIT_MAX_RANK, op,
          "has more than " + Twine(ARRJIT_MAX_RANK) + " axes");
}

void StepVerifier::verify(HostResultOp op) {
  addResult(op);
  DType type = DType::parse(op.getDtype());
  size_t words = op.getWords().size();
  bool isReal = type == ScalarKind::Bool || type == ScalarKind::Int64 ||
                type == ScalarKind::Float64;
  bool mayHaveTwo =
      type == ScalarKind::Float64 || type == ScalarKind::Complex128;
  require((words == 1 && isReal) || (words == 2 && mayHaveTwo), op,
          "needs a bool, an int64 or a float64 in one word, or a complex128 in "
          "two");
}

void StepVerifier::visit(Operation *op) {
  require(
      isa<ArrayDialect>(op->getDialect()) &&
          !isa<ProgramOp, LaunchOp, LibraryCallOp, CheckFaultsOp, ReleaseOp>(
              op),
      op, "is not a step of the array stage");
  // A loop's own variables are set for only some of its expressions.
  if (!isa<ForOp, WhileOp>(op))
    verifyUses(op);
  hasReferences |= isa<ReferenceOp>(op);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    verifySeeds(reduce);
  llvm::TypeSwitch<Operation *>(op)
      .Case<ArgumentOp, AssignOp, FetchOp, ForOp, IfOp, WhileOp, ResultOp,
            HostResultOp>([&](auto step) { verify(step); })
      .Default([&](Operation *) {
        for (Region &region : op->getRegions())
          region.walk<WalkOrder::PreOrder>([&](Operation *inner) {
            verifyElementOp(inner);
            verifyUses(inner);
          });
      });
}

void StepVerifier::visit(Block &block) {
  size_t outer = scope.size();
  for (Operation &op : block)
    visit(&op);
  for (; scope.size() > outer; scope.pop_back())
    visible.erase(scope.back());
}

void StepVerifier::run() {
  verifyAttributes(program);
  visit(*program.getBody());
  require(signature.outs == 0 || signature.outs == results, program,
          "has " + Twine(signature.outs) + " outs for " + Twine(results) +
              " results");
}

} // namespace

void fail(Operation *op, const Twine &problem) {
  throw Error(ErrorKind::Value,
              ("'" + op->getName().getStringRef() + "' op " + problem).str(),
              kernel::sourceLocation(op->getLoc()));
}

} // namespace verifier

namespace {

struct VerifyArrayStage : impl::VerifyArrayStageBase<VerifyArrayStage> {
  void run(ProgramOp program, ShapeEnvironment &) override {
    verifier::verifyState(program);
    verifier::StepVerifier(program).run();
  }
};

} // namespace
} // namespace arrjit
