// The syntax of `array.for`, and the rules for what it carries.

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Fields.h"

using namespace mlir;

namespace arrjit::array {
namespace {

using Operand = OpAsmParser::UnresolvedOperand;

struct CarryClause {
  ExprList variables, initialValues;
  SmallVector<Operand> references, initialBuffers;

  ParseResult parseItem(OpAsmParser &parser) {
    Operand reference;
    OptionalParseResult isReference = parser.parseOptionalOperand(reference);
    if (!isReference.has_value()) {
      if (fields::parse(parser, variables.emplace_back()))
        return failure();
      initialValues.push_back(variables.back());
      return failure(succeeded(parser.parseOptionalEqual()) &&
                     fields::parse(parser, initialValues.back()));
    }
    references.push_back(reference);
    initialBuffers.push_back(reference);
    return failure(*isReference ||
                   (succeeded(parser.parseOptionalEqual()) &&
                    parser.parseOperand(initialBuffers.back())));
  }
};

/// The variables and references that one op sets.
struct Targets {
  ExprList variables;
  ValueRange references;

  static Targets of(Operation *op) {
    if (auto fetch = dyn_cast<FetchOp>(op))
      return {{Expr::leaf(ExprKind::Variable, fetch.getVariable())}};
    if (auto assign = dyn_cast<AssignOp>(op))
      return {assign.getVariables().vec(), assign.getReferences()};
    auto loop = dyn_cast<ForOp>(op);
    if (!loop)
      return {};
    Targets targets{loop.getVariables().vec(), loop.getReferences()};
    targets.variables.push_back(loop.getInduction());
    return targets;
  }
};

LogicalResult verifyCarried(ForOp loop) {
  auto [variables, references] = Targets::of(loop);
  if (loop.getVariables().size() != loop.getInitialValues().size() ||
      loop.getNumOperands() % 2 != 0)
    return loop.emitOpError("needs an initial value for all that it carries");
  for (const Expr &variable : variables)
    if (variable.kind() != ExprKind::Variable ||
        llvm::count(variables, variable) > 1)
      return loop.emitOpError("needs distinct variables, but has '")
             << variable.str() << "'";
  for (Value reference : references)
    if (!reference.getDefiningOp<ReferenceOp>() ||
        llvm::count(references, reference) > 1)
      return loop.emitOpError("needs distinct references to carry buffers");
  if (loop.getParallel() &&
      (variables.size() > 1 || !references.empty() || loop.getCondition()))
    return loop.emitOpError(
        "cannot be parallel if it carries anything or may end early");
  auto next = dyn_cast<NextOp>(loop.getBody()->back());
  if (!next || next.getValues().size() != loop.getVariables().size() ||
      next.getBuffers().size() != references.size())
    return loop.emitOpError(
        "must end with an 'array.next' of all that it carries");
  return success();
}

} // namespace

NextOp ForOp::getNext() { return cast<NextOp>(getBody()->getTerminator()); }

ParseResult ForOp::parse(OpAsmParser &parser, OperationState &state) {
  Expr induction, lower, upper;
  int64_t step = 0;
  CarryClause carried;
  std::optional<Expr> condition;
  if (fields::parse(parser, induction) || parser.parseKeyword("from") ||
      fields::parse(parser, lower) || parser.parseKeyword("to") ||
      fields::parse(parser, upper) || parser.parseKeyword("step") ||
      parser.parseInteger(step))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("carry")) &&
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                     [&] { return carried.parseItem(parser); }))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("while")) &&
      fields::parse(parser, condition))
    return failure();

  bool isVouched = succeeded(parser.parseOptionalKeyword("vouched"));
  bool isParallel = succeeded(parser.parseOptionalKeyword("parallel"));

  MLIRContext *context = parser.getContext();
  Type buffer = kernel::BufferType::get(context);
  SmallVector<Value> references, initialBuffers;
  if (parser.resolveOperands(carried.references, buffer, references) ||
      parser.resolveOperands(carried.initialBuffers, buffer, initialBuffers))
    return failure();
  OpBuilder builder(context);
  build(builder, state, induction, lower, upper, step,
        ArrayRef(carried.variables), ArrayRef(carried.initialValues),
        references, initialBuffers,
        condition ? kernel::ExprAttr::get(context, *condition) : nullptr,
        isVouched, isParallel);
  return failure(parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseRegion(*state.regions.front()));
}

void ForOp::print(OpAsmPrinter &printer) {
  auto printClause = [&](StringRef before, const Expr &expr) {
    printer << before;
    fields::print(printer, expr);
  };
  printClause(" ", getInduction());
  printClause(" from ", getLower());
  printClause(" to ", getUpper());
  printer << " step " << getStep();
  StringRef separator = " carry(";
  for (auto [variable, first] : llvm::zip(getVariables(), getInitialValues())) {
    printClause(std::exchange(separator, ", "), variable);
    if (first != variable)
      printClause(" = ", first);
  }
  for (auto [reference, first] :
       llvm::zip(getReferences(), getInitialBuffers())) {
    printer << std::exchange(separator, ", ") << reference;
    if (first != reference)
      printer << " = " << first;
  }
  if (!getVariables().empty() || !getReferences().empty())
    printer << ')';
  if (std::optional<Expr> condition = getCondition())
    printClause(" while ", *condition);
  printer << (getVouched() ? " vouched" : "")
          << (getParallel() ? " parallel" : "");
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(),
                                           getAttributeNames());
  printer << ' ';
  printer.printRegion(getBodyRegion());
}

LogicalResult ForOp::verifyRegions() {
  if (failed(verifyCarried(*this)))
    return failure();
  Targets own = Targets::of(*this);
  auto verify = [&](Operation *op) -> WalkResult {
    Targets targets = Targets::of(op);
    for (const Expr &variable : targets.variables) {
      if (getLower().uses(variable) || getUpper().uses(variable))
        return emitOpError("has a bound that changes with '")
               << variable.str() << "'";
      if (op != *this && llvm::is_contained(own.variables, variable))
        return op->emitOpError("sets '")
               << variable.str() << "', which belongs to a loop around it";
    }
    for (Value reference : targets.references)
      if (op != *this && llvm::is_contained(own.references, reference))
        return op->emitOpError(
            "sets a reference that belongs to a loop around it");
    return WalkResult::advance();
  };
  return failure((*this)->walk(verify).wasInterrupted());
}

} // namespace arrjit::array
