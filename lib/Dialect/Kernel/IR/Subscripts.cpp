#include "arrjit/Dialect/Kernel/IR/Subscripts.h"

using namespace mlir;

namespace arrjit::kernel {
namespace {

constexpr llvm::StringLiteral layoutName = "layout";
constexpr llvm::StringLiteral offsetName = "offset";
constexpr llvm::StringLiteral subscriptsName = "subscripts";

} // namespace

std::optional<Subscripts> Subscripts::of(Operation *access) {
  auto layout = access->getAttrOfType<LayoutAttr>(layoutName);
  auto exprs = access->getAttrOfType<ExprListAttr>(subscriptsName);
  if (!layout || !exprs)
    return std::nullopt;
  return Subscripts{layout, exprs.getValue().vec()};
}

void Subscripts::setOn(Operation *access) const {
  MLIRContext *context = access->getContext();
  access->setAttr(layoutName, layout);
  access->setAttr(subscriptsName, ExprListAttr::get(context, exprs));
  access->setAttr(offsetName, ExprAttr::get(context, offset()));
}

void Subscripts::removeFrom(Operation *access) {
  access->removeAttr(layoutName);
  access->removeAttr(subscriptsName);
}

LogicalResult verifySubscripts(Operation *access) {
  std::optional<Subscripts> subscripts = Subscripts::of(access);
  if (!subscripts) {
    if (access->getAttr(layoutName) || access->getAttr(subscriptsName))
      return access->emitOpError("needs subscripts and a layout together");
    return success();
  }
  if (subscripts->exprs.size() != subscripts->layout.getValue().shape.size())
    return access->emitOpError("needs a subscript for each axis of its layout");
  if (Expr offset = subscripts->offset();
      offset != access->getAttrOfType<ExprAttr>(offsetName).getValue())
    return access->emitOpError("has subscripts that give another offset, '")
           << offset.str() << "'";
  return success();
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Layout value) {
  if (!llvm::all_of(value.shape, std::mem_fn(&Expr::isHost)))
    return emitError() << "a layout has an extent that the host cannot compute";
  std::span<const unsigned> axes = value.offset.indices();
  if (value.offset.hasOperands() ||
      (!axes.empty() && axes.back() >= value.shape.size()))
    return emitError() << "a layout's offset may use only its own axes";
  return success();
}

} // namespace arrjit::kernel
