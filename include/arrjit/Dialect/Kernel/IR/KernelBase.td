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
    `math` and `scf` (`if`, `for` and `while`) on i1, i8 to i64, f32 and f64, with
    the ops here for all that touches memory or the outside. An f16 or a bf16 is
    only moved, selected, bitcast, and converted to and from f32.

    An `scf.for` counts an i64 from 0 in steps of 1. Its attribute `trips` is an
    estimate of the count, in terms of the arguments.

    Indices and addresses are symbolic expressions, not SSA values, so that a
    pass reads a stride off an access and compares two accesses by identity.
    There are no records, vectors or complex numbers: the front end has taken
    them apart, and accesses that lie together are merged again later.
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

class StructParameter<string type> : AttrParameter<type, ""> {
  let comparator = "::arrjit::fields::equal($_lhs, $_rhs)";
}

// An attribute that holds a C++ struct, with the syntax of Fields.h.
class StructAttr<Dialect owner, string name, string spelling, string type>
    : AttrDef<owner, name> {
  let mnemonic = spelling;
  let parameters = (ins StructParameter<type>:$value);
  let hasCustomAssemblyFormat = 1;
  let genAccessors = 0;
  let extraClassDeclaration = "const " # type # " &getValue() const;";
  let extraClassDefinition = "const " # type # [{ &$cppClass::getValue() const {
      return getImpl()->value;
    }
    void $cppClass::print(::mlir::AsmPrinter &printer) const {
      fields::print(printer, getValue());
    }
    ::mlir::Attribute $cppClass::parse(::mlir::AsmParser &parser, ::mlir::Type) {
      return fields::parseAttribute<$cppClass, }] # type # [{>(parser);
    }
  }];
}

// Schedule.h describes the fields of these.
class Kernel_StructAttr<string name, string spelling>
    : StructAttr<Kernel_Dialect, name, spelling, "::arrjit::kernel::" # name>;

def Kernel_ScheduleAttr : Kernel_StructAttr<"Schedule", "schedule"> {
  let summary = "How a kernel is laid over vectors and threads";
  let genVerifyDecl = 1;
}
def Kernel_OverridesAttr : Kernel_StructAttr<"Overrides", "overrides"> {
  let summary = "The choices of schedule that are forced";
  let genVerifyDecl = 1;
}
def Kernel_GridConfigAttr : Kernel_StructAttr<"GridConfig", "grid">;
def Kernel_LoopConfigAttr : Kernel_StructAttr<"LoopConfig", "loop">;
def Kernel_AccessConfigAttr : Kernel_StructAttr<"AccessConfig", "access">;
def Kernel_CacheSlotAttr : Kernel_StructAttr<"CacheSlot", "cache">;

def Kernel_LayoutAttr : Kernel_StructAttr<"Layout", "layout"> {
  let summary = "Where the scalars of an array lie in a buffer";
  let description = [{
    `offset` is the byte of the scalar (i0, i1...), and `shape` has the extents.
    The lanes of a vector or a sub-array field are further axes, and each field
    of a record has a layout of its own.

    ```mlir
    #layout = #kernel.layout<shape = ["n0_0", "n0_1"], offset = "8*n0_1*i0 + 8*i1">
    ```
  }];
  let genMnemonicAlias = 1;
  let genVerifyDecl = 1;
}

// What an access may have beside its `offset`. See Subscripts.h.
defvar subscriptArguments = (ins OptionalAttr<Kernel_ExprListAttr>:$subscripts,
                                 OptionalAttr<Kernel_LayoutAttr>:$layout);
defvar subscriptFormat = " (`at` $subscripts^ `in` $layout)? ";

def Kernel_BufferType : TypeDef<Kernel_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "mutable bytes on the device";
}

def Kernel_Scalar : AnyTypeOf<[I1, I8, I16, I32, I64, F16, BF16, F32, F64]>;

#endif // ARRJIT_DIALECT_KERNEL_BASE
