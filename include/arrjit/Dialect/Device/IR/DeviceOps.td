#ifndef ARRJIT_DIALECT_DEVICE_OPS
#define ARRJIT_DIALECT_DEVICE_OPS

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Device_Dialect : Dialect {
  let name = "device";
  let cppNamespace = "::arrjit::device";
  let summary = "Memory by byte offsets, and calls that a back end resolves";
  let description = [{
    Scheduled kernels are emitted in upstream's `gpu`, `func`, `scf`, `cf`,
    `vector`, `arith` and `math`, and in this dialect for what those cannot say.
    No op belongs to a code format. Where a value may be a vector, it has one
    axis, of lanes.

    A `func.func` may have these unit attributes: `device.kernel` if it is a
    CPU's entry point, `device.polls` if its counted loops may run for long,
    `device.inline`, and `device.outlined_loop` if it is a loop of the program's
    own. A pointer argument may have `device.noalias`, and a `gpu.func` the
    integer `device.min_blocks`.
  }];
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kernelName = "device.kernel",
        pollsName = "device.polls", inlineName = "device.inline",
        outlinedLoopName = "device.outlined_loop", noAliasName = "device.noalias",
        minBlocksName = "device.min_blocks";
  }];
}

class Device_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::arrjit::device";
}

// The numbers are those of LLVM's address spaces.
def Device_Space : Device_Enum<"Space", "where memory lies", [
  I32EnumAttrCase<"Generic", 0, "generic">,
  I32EnumAttrCase<"Global", 1, "global">,
  I32EnumAttrCase<"Local", 3, "local">
]>;

def Device_AccessKind : Device_Enum<"AccessKind", "how memory is accessed", [
  I32EnumAttrCase<"Plain", 0, "plain">,
  // A load of what nothing changes while the kernel runs.
  I32EnumAttrCase<"Invariant", 1, "invariant">,
  I32EnumAttrCase<"NonTemporal", 2, "nontemporal">,
  // Reaches memory that other groups see, each time.
  I32EnumAttrCase<"Volatile", 3, "volatile">,
  // Atomic: a load acquires, and a store releases.
  I32EnumAttrCase<"Ordered", 4, "ordered">
]>;

def Device_AtomicKind : Device_Enum<"AtomicKind", "an atomic operation", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"UnsignedMax", 1, "umax">
]>;

def Device_Intrinsic : Device_Enum<"Intrinsic", "arithmetic that arith lacks", [
  I32EnumAttrCase<"ByteSwap", 0, "byte_swap">,
  // a * b + c, fused if the target has an instruction for that.
  I32EnumAttrCase<"MultiplyAdd", 1, "multiply_add">,
  // These three are signed.
  I32EnumAttrCase<"SaturatingAdd", 2, "saturating_add">,
  I32EnumAttrCase<"SaturatingToInt", 3, "saturating_to_int">,
  I32EnumAttrCase<"MultiplyOverflows", 4, "multiply_overflows">,
  // An integer with a bit for each lane of a mask.
  I32EnumAttrCase<"MaskBits", 5, "mask_bits">
]>;

def Device_PointerType : TypeDef<Device_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "an address";
  let description = [{ `!device.ptr<global>` }];
  let parameters = (ins EnumParameter<Device_Space>:$space);
  let assemblyFormat = "`<` $space `>`";
}

def Device_ArrayType : TypeDef<Device_Dialect, "Array"> {
  let mnemonic = "array";
  let summary = "an array in a group's local memory";
  let description = [{ `!device.array<f32, 256>` }];
  let parameters = (ins "::mlir::Type":$elementType, "int64_t":$size);
  let assemblyFormat = "`<` $elementType `,` $size `>`";
}

defvar Pointer = Device_PointerType;
defvar Mask = VectorOfNonZeroRankOf<[I1]>;

class Device_Op<string mnemonic, list<Trait> traits = []>
    : Op<Device_Dialect, mnemonic, traits> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

def Device_StackOp : Device_Op<"stack"> {
  let summary = "A thread's own memory, which lasts for the whole call";
  let arguments = (ins TypeAttr:$element, I64Attr:$count, I32Attr:$alignment);
  let results = (outs Res<Pointer, "", [MemAlloc]>:$result);
  let assemblyFormat =
      "$element `,` $count `align` $alignment attr-dict `:` qualified(type($result))";
}

def Device_LocalOp : Device_Op<"local"> {
  let summary = "An array that a group's threads share, aligned to 16 bytes";
  let description = [{
    A kernel may have one that is `dynamic`, whose size its launch gives. That
    is aligned to 1024 bytes.
  }];
  let arguments = (ins UnitAttr:$dynamic);
  let results = (outs Res<Device_ArrayType, "", [MemAlloc]>:$result);
  let assemblyFormat =
      "(`dynamic` $dynamic^)? attr-dict `:` qualified(type($result))";
}

def Device_ElementOp : Device_Op<"element", [Pure]> {
  let summary = "The address of an element of a local array";
  let arguments = (ins Device_ArrayType:$array, AnySignlessInteger:$position);
  let results = (outs Pointer:$result);
}

def Device_OffsetOp
    : Device_Op<"offset", [Pure, AllTypesMatch<["pointer", "result"]>]> {
  let summary = "An address some bytes further on";
  let arguments = (ins Pointer:$pointer, AnySignlessInteger:$bytes);
  let results = (outs Pointer:$result);
}

def Device_AddressOp : Device_Op<"address", [Pure]> {
  let summary = "An address as an integer";
  let arguments = (ins Pointer:$pointer);
  let results = (outs I64:$result);
}

//===----------------------------------------------------------------------===//
// Loads and stores. Those without an alignment take any address.
//===----------------------------------------------------------------------===//

def Device_LoadOp : Device_Op<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads a scalar, a vector or an address";
  let description = [{
    ```mlir
    %x = device.load invariant %p align 16 : !device.ptr<global> -> vector<4xf32>
    ```
  }];
  let arguments = (ins Pointer:$pointer, I32Attr:$alignment,
                       Device_AccessKind:$kind);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $kind $pointer `align` $alignment attr-dict `:` qualified(type($pointer)) `->`
    type($result)
  }];
}

def Device_StoreOp : Device_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a scalar, a vector or an address";
  let arguments = (ins AnyType:$value, Pointer:$pointer, I32Attr:$alignment,
                       Device_AccessKind:$kind);
  let assemblyFormat = [{
    $kind $value `,` $pointer `align` $alignment attr-dict `:` type($value) `,`
    qualified(type($pointer))
  }];
}

def Device_MaskedLoadOp : Device_Op<"masked_load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads the lanes that are on, and takes the others from `rest`";
  let arguments = (ins Pointer:$pointer, Mask:$mask, AnyVectorOfNonZeroRank:$rest);
  let results = (outs AnyVectorOfNonZeroRank:$result);
}

def Device_MaskedStoreOp : Device_Op<"masked_store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes the lanes that are on";
  let arguments = (ins AnyVectorOfNonZeroRank:$value, Pointer:$pointer, Mask:$mask);
}

def Device_GatherOp : Device_Op<"gather", [MemoryEffects<[MemRead]>]> {
  let summary = "A masked load with an offset in bytes for each lane";
  let arguments = (ins Pointer:$pointer, AnyVectorOfNonZeroRank:$offsets,
                       Mask:$mask, AnyVectorOfNonZeroRank:$rest);
  let results = (outs AnyVectorOfNonZeroRank:$result);
}

def Device_ScatterOp : Device_Op<"scatter", [MemoryEffects<[MemWrite]>]> {
  let summary = "A masked store with an offset in bytes for each lane";
  let arguments = (ins AnyVectorOfNonZeroRank:$value, Pointer:$pointer,
                       AnyVectorOfNonZeroRank:$offsets, Mask:$mask);
}

def Device_CopyOp : Device_Op<"copy", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Copies bytes between ranges that do not overlap";
  let arguments = (ins Pointer:$to, Pointer:$from, I64:$bytes);
}

def Device_AsyncCopyOp
    : Device_Op<"async_copy", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Starts to copy 4, 8 or 16 aligned bytes to local memory";
  let description = [{
    It reads only the first `read` of them, and writes zeros for the rest.

    ```mlir
    device.async_copy 16 %to, %from, %read
        : (!device.ptr<local>, !device.ptr<global>, i32) -> ()
    ```
  }];
  let arguments = (ins I32Attr:$bytes, Pointer:$to, Pointer:$from, I32:$read);
  let assemblyFormat =
      "$bytes operands attr-dict `:` functional-type(operands, results)";
}

def Device_CommitCopiesOp : Device_Op<"commit_copies"> {
  let summary = "Makes a batch of the thread's copies since the last batch";
  let assemblyFormat = "attr-dict";
}

def Device_WaitForCopiesOp : Device_Op<"wait_for_copies"> {
  let summary = "Waits for all the thread's batches but the last `pending`";
  let arguments = (ins I32Attr:$pending);
  let assemblyFormat = "$pending attr-dict";
}

def Device_MatrixLoadOp : Device_Op<"matrix_load", [MemoryEffects<[MemRead]>]> {
  let summary = "A subgroup reads 8 x 8 matrices of halves from local memory";
  let description = [{
    As PTX's `ldmatrix`: thread 8k + r gives the address of row r of matrix k,
    and result k has the thread's two elements of that matrix. There are two or
    four results.
  }];
  let arguments = (ins Pointer:$row, UnitAttr:$transposed);
  let results = (outs Variadic<I32>:$results);
  let assemblyFormat = [{
    (`transposed` $transposed^)? $row attr-dict `:` functional-type(operands, results)
  }];
}

def Device_PrefetchOp : Device_Op<"prefetch"> {
  let summary = "Asks for a cache line. Any address will do";
  let arguments = (ins Pointer:$pointer);
}

def Device_AtomicOp : Device_Op<"atomic"> {
  let summary = "Changes memory in one relaxed step, and gives what it held";
  let arguments = (ins Device_AtomicKind:$kind, Pointer:$pointer, AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat =
      "$kind operands attr-dict `:` functional-type(operands, results)";
}

def Device_CompareExchangeOp : Device_Op<"compare_exchange"> {
  let summary = "The same, for a store that is made only over `expected`";
  let arguments = (ins Pointer:$pointer, AnySignlessInteger:$expected,
                       AnySignlessInteger:$desired);
  let results = (outs AnySignlessInteger:$result);
}

def Device_FenceOp : Device_Op<"fence"> {
  let summary = "Orders all accesses, non-temporal ones included";
  let assemblyFormat = "attr-dict";
}

//===----------------------------------------------------------------------===//
// Functions that a back end provides
//===----------------------------------------------------------------------===//

def Device_IntrinsicOp : Device_Op<"intrinsic", [Pure]> {
  let summary = "Arithmetic that `arith` and `math` lack";
  let arguments = (ins Device_Intrinsic:$kind, Variadic<AnyType>:$inputs);
  let results = (outs AnyType:$result);
  let assemblyFormat =
      "$kind operands attr-dict `:` functional-type(operands, results)";
}

def Device_MatrixMultiplyOp
    : Device_Op<"matrix_multiply", [AttrSizedOperandSegments]> {
  let summary = "A subgroup's matrix multiply-accumulate";
  let description = [{
    `dtype` and `shape` are one of the target's `matrix_shapes`. All the
    subgroup's threads take part, each with its fragments as PTX's `mma` lays
    them out. Factors of under 64 bits are packed in i32s.

    ```mlir
    %r:2 = device.matrix_multiply "float64" [8, 8, 4] (%a) (%b) (%s0, %s1)
        : (f64, f64, f64, f64) -> (f64, f64)
    ```
  }];
  let arguments = (ins StrAttr:$dtype, DenseI32ArrayAttr:$shape,
                       Variadic<AnyType>:$left, Variadic<AnyType>:$right,
                       Variadic<AnyFloat>:$sums);
  let results = (outs Variadic<AnyFloat>:$results);
  let assemblyFormat = [{
    $dtype $shape ` ` `(` $left `)` ` ` `(` $right `)` ` ` `(` $sums `)` attr-dict `:`
    functional-type(operands, results)
  }];
}

def Device_StartProductOp : Device_Op<"start_product"> {
  let summary = "Four subgroups start to multiply matrices in local memory";
  let description = [{
    As PTX's `wgmma`, for 64 rows and 64 steps of `dtype`. Each subgroup has the
    sums of 16 rows, laid out as for `matrix_multiply`. The results may only go
    to the next product, until `wait_for_products` has waited for them.

    A matrix is in panels of 128-byte lines, which are 1024-byte aligned and
    swizzled. Its lines run along the steps, unless it is transposed.
  }];
  let arguments = (ins StrAttr:$dtype, Pointer:$left, Pointer:$right,
                       Variadic<F32>:$sums, UnitAttr:$transposed_left,
                       UnitAttr:$transposed_right);
  let results = (outs Variadic<F32>:$results);
  let assemblyFormat =
      "$dtype operands attr-dict `:` functional-type(operands, results)";
}

def Device_WaitForProductsOp : Device_Op<"wait_for_products"> {
  let summary = "Waits for all products but the last `pending`, and gives `sums`";
  let arguments = (ins I32Attr:$pending, Variadic<F32>:$sums);
  let results = (outs Variadic<F32>:$results);
  let assemblyFormat =
      "$pending `(` $sums `)` attr-dict `:` functional-type(operands, results)";
}

def Device_ProductFenceOp : Device_Op<"product_fence"> {
  let summary = "Shows the thread's stores in local memory to `start_product`";
  let assemblyFormat = "attr-dict";
}

def Device_MathOp : Device_Op<"math", [Pure]> {
  let summary = "A `kernel.math` for each lane";
  let arguments = (ins StrAttr:$function, Variadic<AnyType>:$inputs);
  let results = (outs AnyType:$result);
  let assemblyFormat =
      "$function `(` operands `)` attr-dict `:` functional-type(operands, results)";
}

def Device_CallOp : Device_Op<"call", [AttrSizedOperandSegments]> {
  let summary = "A `kernel.call`, with a pointer for each buffer";
  let description = [{
    With a mask, the inputs and results are vectors, and the function is called
    for each lane that is on.
  }];
  let arguments = (ins StrAttr:$function, StrAttr:$prototype,
                       Variadic<AnyType>:$inputs, Optional<Mask>:$mask);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $function `(` $inputs `)` `as` $prototype (`where` $mask^ `:` type($mask))?
    attr-dict `:` functional-type($inputs, results)
  }];
}

//===----------------------------------------------------------------------===//
// The CPU's runtime. docs/formats.md has the functions behind these.
//===----------------------------------------------------------------------===//

def Device_EvaluateOp : Device_Op<"evaluate", [Pure]> {
  let summary = "An operation of the host's expressions, by its number";
  let arguments = (ins I64:$kind, I64:$lhs, I64:$rhs);
  let results = (outs I64:$result);
}

def Device_LaunchOp : Device_Op<"launch"> {
  let summary = "Shares a kernel out over the threads, and waits for it";
  let description = [{
    The result is nonzero if the call should stop. With no kernel, that is all
    that it asks.
  }];
  let arguments = (ins OptionalAttr<FlatSymbolRefAttr>:$kernel,
                       Optional<Pointer>:$parameters, I64:$units, I64:$grain);
  let results = (outs I64:$stopped);
  let assemblyFormat = [{
    ($kernel^ `(` $parameters `:` type($parameters) `)`)? `units` $units `grain`
    $grain attr-dict
  }];
}

def Device_PollOp : Device_Op<"poll"> {
  let summary = "Counts work, and now and then returns if the call should stop";
  let arguments = (ins I32Attr:$work);
  let assemblyFormat = "$work attr-dict";
}

def Device_YieldOp : Device_Op<"yield_thread"> {
  let summary = "Lets another thread have the processor";
  let assemblyFormat = "attr-dict";
}

#endif // ARRJIT_DIALECT_DEVICE_OPS
