// Registration, and the fields of the attributes.

#include "arrjit/Dialect/Array/IR/Array.h"
#include "arrjit/Dialect/Kernel/IR/Fields.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

namespace arrjit::fields {

template <> std::span<const std::string_view> spellings<Driver>() {
  return driverNames;
}
template <> std::span<const std::string_view> spellings<CodeFormat>() {
  // A keyword can have no hyphen.
  static constexpr std::array<std::string_view, formatNames.size()> keywords = {
      "object", "ptx", "spirv", "opencl_c"};
  return keywords;
}
template <> std::span<const std::string_view> spellings<ArgumentKind>() {
  return argumentKindNames;
}
template <>
std::span<const std::string_view> spellings<plan::KernelParameter::Kind>() {
  return plan::KernelParameter::kindNames;
}

ARRJIT_FIELDS(TargetInfo) {
#define ARRJIT_TARGET_FIELD(Type, name, spelling, initial)                     \
  f(spelling, &T::name);
#include "arrjit/Support/TargetInfo.def"
}

// clang-format off
ARRJIT_FIELDS(MatrixShape) {
  f("dtype", &T::dtype); f("m", &T::rows); f("n", &T::columns); f("k", &T::depth);
}
ARRJIT_FIELDS(Signature) { f("arguments", &T::arguments); f("outs", &T::outs); }
ARRJIT_FIELDS(ArgumentType) {
  f("kind", &T::kind); f("dtype", &T::dtype); f("rank", &T::rank);
  f("literal", &T::literal);
}
ARRJIT_FIELDS(array::Sample) { f("leaves", &T::leaves); }
ARRJIT_FIELDS(ShapeEnvironment::State) {
  f("guards", &T::guards); f("names", &T::names); f("estimates", &T::estimates);
  f("ranges", &T::ranges);
}
ARRJIT_FIELDS(ShapeEnvironment::Range) {
  f("variable", &T::variable); f("least", &T::least); f("greatest", &T::greatest);
}
ARRJIT_FIELDS(array::Options) {
  f("fastmath", &T::fastmath); f("host_calls", &T::hostCalls);
  f("links_native_code", &T::linksNativeCode); f("linked", &T::linked);
  f("default_float32", &T::defaultFloat32); f("library_calls", &T::libraryCalls);
  f("only_variant", &T::isOnlyVariant);
}
ARRJIT_FIELDS(array::LinkedFunction) { f("name", &T::name); f("cost", &T::cost); }
ARRJIT_FIELDS(array::Remarks) { f("remarks", &T::remarks); }
ARRJIT_FIELDS(plan::Remark) { f("text", &T::text); f("at", &T::location); }
ARRJIT_FIELDS(SourceLocation) {
  f("file", &T::file); f("line", &T::line); f("column", &T::column);
}
ARRJIT_FIELDS(array::Faults) { f("messages", &T::messages); }
ARRJIT_FIELDS(array::Message) {
  f("kind", &T::kind); f("text", &T::text); f("details", &T::details);
  f("at", &T::location);
}
ARRJIT_FIELDS(array::Launch) {
  f("parameters", &T::parameters); f("written", &T::written); f("units", &T::units);
  f("grain", &T::grain); f("block", &T::groupSize); f("summary", &T::summary);
  f("bytes_moved", &T::bytesMoved);
}
ARRJIT_FIELDS(array::Launch::Parameter) {
  f("kind", &T::kind); f("buffer", &T::buffer); f("value", &T::value);
}
ARRJIT_FIELDS(plan::ResultTraits) {
  f("read_only", &T::readOnly); f("view", &T::isView);
  f("converted", &T::isConverted); f("numpy_scalar", &T::isScalar);
}
// clang-format on

} // namespace arrjit::fields

#include "arrjit/Dialect/Array/IR/ArrayDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayTypes.cpp.inc"
#define GET_OP_CLASSES
#include "arrjit/Dialect/Array/IR/ArrayOps.cpp.inc"

void arrjit::array::ArrayDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "arrjit/Dialect/Array/IR/ArrayAttrs.cpp.inc"
      >();
  addTypes<ArrayType>();
  addOperations<
#define GET_OP_LIST
#include "arrjit/Dialect/Array/IR/ArrayOps.cpp.inc"
      >();
}
