#ifndef ARRJIT_DIALECT_KERNEL_BASE
#define ARRJIT_DIALECT_KERNEL_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::arrjit::kernel";
  let summary = "Index spaces, and the scalar code that runs at each index";
  let description = [{
    A kernel says what happens at each point of an index space, and nothing of
    vectors, threads or tiles: a schedule adds those. Its scalar code is `arith`,
    `math` and `scf` (`if` and `while`) on i1, i8 to i64, f32 and f64, with the
    ops here for all that touches memory or the outside.

    Indices and addresses are symbolic expressions, not SSA values, so that a
    pass reads a stride off an access and compares two accesses by identity.
    There are no records, vectors, complex or 16-bit floats: the front end has
    taken them apart, and accesses that lie together are merged again later.
  }];
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::math::MathDialect",
    "mlir::scf::SCFDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

def Kernel_ExprAttr : AttrDef<Kernel_Dialect, "Expr"> {
  let mnemonic = "expr";
  let summary = "A symbolic expression, such as \"4*i0 + n1_0\"";
  let parameters = (ins "::arrjit::Expr":$value);
  let hasCustomAssemblyFormat = 1;
  let returnType = "::arrjit::Expr";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::arrjit::kernel::ExprAttr::get($_builder.getContext(), $0)";
}

def Kernel_ExprListAttr : AttrDef<Kernel_Dialect, "ExprList"> {
  let mnemonic = "exprs";
  let summary = "A list of symbolic expressions";
  let parameters = (ins "::arrjit::ExprList":$value);
  let hasCustomAssemblyFormat = 1;
  let genAccessors = 0;
  let extraClassDeclaration = "::llvm::ArrayRef<Expr> getValue() const;";
  let returnType = "::llvm::ArrayRef<::arrjit::Expr>";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::arrjit::kernel::ExprListAttr::get($_builder.getContext(), ($0).vec())";
}

def Kernel_BufferType : TypeDef<Kernel_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "mutable bytes on the device";
}

def Kernel_Scalar : AnyTypeOf<[I1, I8, I16, I32, I64, F32, F64]>;

#endif // ARRJIT_DIALECT_KERNEL_BASE
