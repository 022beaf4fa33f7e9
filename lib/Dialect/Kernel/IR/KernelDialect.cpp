// Registration, and the attributes.

#include "arrjit/Dialect/Kernel/IR/Fields.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace arrjit::fields {

template <> std::span<const std::string_view> spellings<kernel::Skeleton>() {
  return kernel::skeletonNames;
}

// clang-format off
ARRJIT_FIELDS(kernel::Schedule) {
  f("skeleton", &T::skeleton); f("width", &T::width); f("threads", &T::threads);
  f("steps", &T::steps); f("columns", &T::columns); f("block", &T::groupSize);
  f("min_blocks", &T::minBlocks); f("streaming", &T::streaming);
  f("buffered", &T::buffered); f("privatized", &T::privatized);
  f("grid_stride", &T::gridStride); f("full", &T::full);
  f("in_registers", &T::inRegisters); f("triangle", &T::triangle);
  f("instruction", &T::instruction); f("tile_rows", &T::tileRows);
  f("tile_columns", &T::tileColumns); f("stages", &T::stages);
}
ARRJIT_FIELDS(kernel::Overrides) {
  f("skeleton", &T::skeleton); f("width", &T::width); f("threads", &T::threads);
  f("steps", &T::steps); f("columns", &T::columns); f("min_blocks", &T::minBlocks);
  f("split", &T::split); f("lookback", &T::lookBack); f("streaming", &T::streaming);
  f("buffered", &T::buffered); f("privatized", &T::privatized); f("block", &T::block);
  f("grid_stride", &T::gridStride); f("library", &T::library);
  f("parallel", &T::parallel); f("lift", &T::lift); f("wavefront", &T::wavefront);
  f("resident", &T::resident); f("host", &T::host); f("time_steps", &T::timeSteps);
  f("tile", &T::tile); f("triangle", &T::triangle); f("optional", &T::isOptional);
}
ARRJIT_FIELDS(kernel::GridConfig) {
  f("index_bits", &T::indexBits); f("positive_divisors", &T::positiveDivisors);
  f("overlaps_tail", &T::overlapsTail); f("buffers_rows", &T::buffersRows);
  f("polls", &T::polls); f("whole_left", &T::wholeLeft);
  f("whole_right", &T::wholeRight); f("whole_results", &T::wholeResults);
}
ARRJIT_FIELDS(kernel::LoopConfig) {
  f("lanes", &T::lanes); f("unrolled", &T::unrolled); f("reordered", &T::reordered);
  f("part_length", &T::partLength); f("whole_length", &T::wholeLength);
  f("plain_sums", &T::plainSums); f("whole_vectors", &T::wholeVectors);
  f("overlaps_tail", &T::overlapsTail); f("prefetches", &T::prefetches);
  f("rows_at_once", &T::rowsAtOnce);
}
ARRJIT_FIELDS(kernel::AccessConfig) {
  f("noalias", &T::noAlias); f("invariant", &T::invariant); f("aligned", &T::aligned);
  f("vector_alignment", &T::vectorAlignment);
  f("interior_alignment", &T::interiorAlignment); f("staged", &T::staged);
  f("streaming", &T::streaming); f("buffered", &T::buffered); f("trailing", &T::trailing);
  f("transposed_rows", &T::transposedRows); f("whole_blocks", &T::wholeBlocks);
  f("conflicts", &T::conflicts);
}
ARRJIT_FIELDS(kernel::Layout) { f("shape", &T::shape); f("offset", &T::offset); }
ARRJIT_FIELDS(kernel::CacheSlot) { f("slot", &T::number); f("bytes", &T::bytes); }
// clang-format on

} // namespace arrjit::fields

#include "arrjit/Dialect/Kernel/IR/KernelDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelTypes.cpp.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Kernel/IR/KernelOps.cpp.inc"

namespace arrjit::kernel {

void KernelDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "arrjit/Dialect/Kernel/IR/KernelAttrs.cpp.inc"
      >();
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

Attribute ExprAttr::parse(AsmParser &parser, Type) {
  Expr expr;
  if (fields::parse(parser, expr))
    return {};
  return get(parser.getContext(), expr);
}

void ExprAttr::print(AsmPrinter &printer) const {
  printer.printString(getValue().str());
}

ArrayRef<Expr> ExprListAttr::getValue() const { return getImpl()->value; }

Attribute ExprListAttr::parse(AsmParser &parser, Type) {
  ExprList exprs;
  if (fields::parse(parser, exprs))
    return {};
  return get(parser.getContext(), exprs);
}

void ExprListAttr::print(AsmPrinter &printer) const {
  fields::print(printer, getImpl()->value);
}

LogicalResult ScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   Schedule value) {
  if (!llvm::all_of(ArrayRef{value.width, value.threads, value.columns},
                    llvm::isPowerOf2_32))
    return emitError() << "width, threads and columns must be powers of two";
  if (value.steps == 0)
    return emitError() << "a schedule needs a step";
  return success();
}

LogicalResult
OverridesAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                      Overrides value) {
  if (std::optional<std::string> problem = value.findProblem())
    return emitError() << *problem;
  return success();
}

} // namespace arrjit::kernel
