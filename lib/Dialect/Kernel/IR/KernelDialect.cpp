// Registration, and the syntax of the expression attributes.

#include "arrjit/Dialect/Kernel/IR/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "arrjit/Dialect/Kernel/IR/KernelDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelTypes.cpp.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelOps.cpp.inc"

namespace arrjit::kernel {

void KernelDialect::initialize() {
  addAttributes<ExprAttr, ExprListAttr>();
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "arrjit/Dialect/Kernel/IR/KernelOps.cpp.inc"
      >();
}

Operation *KernelDialect::materializeConstant(OpBuilder &builder,
                                              Attribute value, Type type,
                                              Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

static ParseResult parseExpr(AsmParser &parser, Expr &expr) {
  SMLoc start = parser.getCurrentLocation();
  std::string text;
  if (parser.parseString(&text))
    return failure();
  std::optional<Expr> parsed = Expr::parse(text);
  if (!parsed)
    return parser.emitError(start, "malformed expression '") << text << "'";
  expr = *parsed;
  return success();
}

Attribute ExprAttr::parse(AsmParser &parser, Type) {
  Expr expr;
  if (parseExpr(parser, expr))
    return {};
  return get(parser.getContext(), expr);
}

void ExprAttr::print(AsmPrinter &printer) const {
  printer.printString(getValue().str());
}

ArrayRef<Expr> ExprListAttr::getValue() const { return getImpl()->value; }

Attribute ExprListAttr::parse(AsmParser &parser, Type) {
  ExprList exprs;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parseExpr(parser, exprs.emplace_back());
      }))
    return {};
  return get(parser.getContext(), exprs);
}

void ExprListAttr::print(AsmPrinter &printer) const {
  printer << '[';
  llvm::interleaveComma(getValue(), printer, [&](const Expr &expr) {
    printer.printString(expr.str());
  });
  printer << ']';
}

} // namespace arrjit::kernel
