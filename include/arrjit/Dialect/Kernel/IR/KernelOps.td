#ifndef ARRJIT_DIALECT_KERNEL_OPS
#define ARRJIT_DIALECT_KERNEL_OPS

include "arrjit/Dialect/Kernel/IR/KernelBase.td"

class Kernel_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits>;

//===----------------------------------------------------------------------===//
// Index spaces
//===----------------------------------------------------------------------===//

def Kernel_GridOp : Kernel_Op<"grid", [NoTerminator, SingleBlock,
                                       NoRegionArguments]> {
  let summary = "One kernel: runs its body at every index, in any order";
  let description = [{
    Index `indices[k]` runs from 0 to `extents[k] - 1`. With no indices the
    body runs once.

    ```mlir
    kernel.grid ["i0"] below ["n0_0"] {
      %x = kernel.load %a["4*i0"] : f32
      kernel.store %x, %b["4*i0"] : f32
    }
    ```
  }];
  let arguments = (ins Kernel_ExprListAttr:$indices,
                       Kernel_ExprListAttr:$extents,
                       OptionalAttr<Kernel_ScheduleAttr>:$schedule,
                       OptionalAttr<Kernel_GridConfigAttr>:$config);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let builders = [
    OpBuilder<(ins "::llvm::ArrayRef<Expr>":$indices,
                   "::llvm::ArrayRef<Expr>":$extents), [{
      build($_builder, $_state, indices, extents, nullptr, nullptr);
    }]>
  ];
  let assemblyFormat =
      "$indices `below` $extents attr-dict-with-keyword $bodyRegion";
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Kernel_LoopOp : Kernel_Op<"loop", [RecursiveMemoryEffects]> {
  let summary = "An inner index space, which may reduce what its body yields";
  let description = [{
    With results, the yielded values are reduced by `combiner` (see
    `array.reduce`), starting from `identities`. Without, the iterations are
    independent but for any `kernel.scan`, and the combiner is empty. An extent
    may depend on the indices around the loop.

    A loop with `seeds` starts from those, and is ordered as an `array.reduce`
    may be.


    ```mlir
    %sum = kernel.loop ["i1"] below ["n0_1"] from [0.0 : f32] -> f32 {
      %x = kernel.load %a["s0_0*i0 + 4*i1"] : f32
      kernel.yield %x : f32
    } combine {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
    ```
  }];
  let arguments = (ins Kernel_ExprListAttr:$indices,
                       Kernel_ExprListAttr:$extents,
                       DefaultValuedAttr<ArrayAttr, "{}">:$identities,
                       OptionalAttr<Kernel_LoopConfigAttr>:$config,
                       Variadic<Kernel_Scalar>:$seeds);
  let results = (outs Variadic<Kernel_Scalar>:$results);
  let regions = (region SizedRegion<1>:$bodyRegion,
                        MaxSizedRegion<1>:$combiner);
  let builders = [
    OpBuilder<(ins "::mlir::TypeRange":$types, "::llvm::ArrayRef<Expr>":$indices,
                   "::llvm::ArrayRef<Expr>":$extents,
                   "::mlir::ArrayAttr":$identities), [{
      build($_builder, $_state, types, indices, extents, identities, nullptr,
            ::mlir::ValueRange());
    }]>
  ];
  let assemblyFormat = [{
    $indices `below` $extents (`after` $seeds^ `:` type($seeds))?
    (`from` $identities^ `->` type($results))?
    attr-dict-with-keyword $bodyRegion (`combine` $combiner^)?
  }];
  let extraClassDeclaration = [{
    ::mlir::Block *getBody() { return &getBodyRegion().front(); }
    bool isOrdered() { return !getSeeds().empty(); }
  }];
  let hasVerifier = 1;
}

def Kernel_ScanOp : Kernel_Op<"scan", [HasParent<"LoopOp">, AttrSizedOperandSegments]> {
  let summary = "Its inputs, combined over the loop's iterations so far";
  let description = [{
    Inclusive. The loop around it has one index. The scan starts from `seeds`,
    which are defined outside the loop, or from `identities` if there are none.

    ```mlir
    %total = kernel.scan %x from [0 : i64] : i64 -> i64 combine {...}
    ```
  }];
  let arguments = (ins Variadic<Kernel_Scalar>:$inputs,
                       Variadic<Kernel_Scalar>:$seeds, ArrayAttr:$identities);
  let results = (outs Variadic<Kernel_Scalar>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs (`after` $seeds^ `:` type($seeds))? `from` $identities attr-dict `:`
    type($inputs) `->` type($results) `combine` $combiner
  }];
  let hasVerifier = 1;
}

def Kernel_LookBackOp
    : Kernel_Op<"lookback", [HasParent<"GridOp">,
                             MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "The scan of its inputs over the grid's points";
  let description = [{
    Gives the exclusive scan and then the inclusive one, along the grid's last
    axis, grouped in the same way on every run. Points pass their values through
    `buffer`, which starts as zeros and has `lookBackBytes` for each. A point
    waits for earlier ones, so only rows take this op, with a CPU's thread or a
    GPU's group to each.

    ```mlir
    %before, %through = kernel.lookback %total via %buffer from [0 : i64]
        : i64 -> i64, i64 combine {...}
    ```
  }];
  let arguments = (ins Variadic<Kernel_Scalar>:$inputs,
                       Kernel_BufferType:$buffer, ArrayAttr:$identities);
  let results = (outs Variadic<Kernel_Scalar>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `via` $buffer `from` $identities attr-dict `:` type($inputs) `->`
    type($results) `combine` $combiner
  }];
  let hasVerifier = 1;
}

def Kernel_YieldOp : Kernel_Op<"yield", [Pure, Terminator]> {
  let summary = "Ends a region of this dialect or the array dialect";
  let description = "The parent says what the values mean.";
  let arguments = (ins Variadic<Kernel_Scalar>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

//===----------------------------------------------------------------------===//
// Element code
//===----------------------------------------------------------------------===//

def Kernel_ValueOp : Kernel_Op<"value", [Pure]> {
  let summary = "The value of a symbolic expression";
  let description = [{
    This is how element code reads its indices and the host's scalars. A type
    under 64 bits takes the low bits, and a float takes them as its pattern.
    Float operations may appear only in parts that the host can compute.

    ```mlir
    %column = kernel.value "i1" : i64
    %gain = kernel.value "ftosingle(scalar(1, 0))" : f32
    ```
  }];
  let arguments = (ins Kernel_ExprAttr:$expr);
  let results = (outs Kernel_Scalar:$result);
  let assemblyFormat = "$expr attr-dict `:` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

// An access at a byte offset, in which x0, x1... stand for the `positions`.
// An i1 is a byte in memory, true if nonzero. `swapped` reverses the bytes.
// Any alignment is allowed, and the offset must be in range.
class Kernel_AccessOp<string mnemonic, list<Trait> traits = []>
    : Kernel_Op<mnemonic, traits> {
  dag place = !con((ins Kernel_BufferType:$buffer, Kernel_ExprAttr:$offset,
                        Variadic<I64>:$positions, UnitAttr:$swapped,
                        OptionalAttr<Kernel_AccessConfigAttr>:$config),
                   subscriptArguments);
  dag placeParameters = (ins "::mlir::Value":$buffer, "const Expr &":$offset,
                             "::mlir::ValueRange":$positions,
                             CArg<"bool", "false">:$swapped);
  code buildWrite = [{
    build($_builder, $_state, value, buffer, offset, positions, swapped, nullptr,
          nullptr, nullptr);
  }];
  string placeFormat = !strconcat(
      "$buffer `[` $offset `]` (`(` $positions^ `)`)?", subscriptFormat,
      "(`swapped` $swapped^)? ");
  let hasVerifier = 1;
}

def Kernel_LoadOp : Kernel_AccessOp<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads one scalar";
  let description = [{
    ```mlir
    %x = kernel.load %table["8*x0"](%position) : f64
    ```
  }];
  let arguments = place;
  let builders = [
    OpBuilder<!con((ins "::mlir::Type":$type), placeParameters), [{
      build($_builder, $_state, type, buffer, offset, positions, swapped, nullptr,
            nullptr, nullptr);
    }]>
  ];
  let results = (outs Kernel_Scalar:$result);
  let assemblyFormat = placeFormat # "attr-dict `:` type($result)";
}

def Kernel_StoreOp : Kernel_AccessOp<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes one scalar";
  let description = [{
    Where two indices store to one place, either may win.

    ```mlir
    kernel.store %x, %image["4*i0 + 3"] : i8
    ```
  }];
  let arguments = !con((ins Kernel_Scalar:$value), place);
  let builders = [
    OpBuilder<!con((ins "::mlir::Value":$value), placeParameters), buildWrite>
  ];
  let assemblyFormat =
      "$value `,`" # placeFormat # "attr-dict `:` type($value)";
}

def Kernel_UpdateOp
    : Kernel_AccessOp<"update", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Combines a scalar into memory, losing no other index's update";
  let description = [{
    The combiner takes the old value, the new one, and an i1 that it ignores.
    The updates to one place happen in C order on a CPU, and in any order on a
    GPU.

    ```mlir
    kernel.update %one, %counts["8*x0"](%bin) : i64 combine {...}
    ```
  }];
  let arguments = !con((ins Kernel_Scalar:$value), place);
  let builders = [
    OpBuilder<!con((ins "::mlir::Value":$value), placeParameters), buildWrite>
  ];
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = "$value `,`" # placeFormat #
                       "attr-dict `:` type($value) `combine` $combiner";
}

def Kernel_FaultOp : Kernel_Op<"fault", [MemoryEffects<[MemWrite]>]> {
  let summary = "Makes the call fail, once its kernels have finished";
  let description = [{
    Execution goes on, so the code around it must stay safe. `kind` names an
    `ErrorKind`. In `message`, each `{}` is the next of the host's `details`,
    and `{value}` is the operand.

    ```mlir
    kernel.fault "index" "index {value} is past {}" ["n0_0"], %i
    ```
  }];
  let arguments = (ins StrAttr:$kind, StrAttr:$message,
                       Kernel_ExprListAttr:$details, I64:$value);
  let assemblyFormat = "$kind $message $details `,` $value attr-dict";
  let hasVerifier = 1;
}

def Kernel_ReportOp : Kernel_Op<"report", [MemoryEffects<[MemWrite]>]> {
  let summary = "Leaves in a record the values that come with the least rank";
  let description = [{
    This is how iterations that run at once agree on the first to fail. Of equal
    ranks, the first to arrive stays, so a report may be repeated. The record
    starts as zeros, and `Record.h` has its layout.

    ```mlir
    kernel.report %record rank %iteration (%check, %index)
    ```
  }];
  let arguments = (ins Kernel_BufferType:$record, I64:$rank,
                       Variadic<I64>:$values);
  let assemblyFormat = "$record `rank` $rank `(` $values `)` attr-dict";
}

def Kernel_MathOp : Kernel_Op<"math", [Pure]> {
  let summary = "Calls the target's math library";
  let description = [{
    `function` is the name of libm's double version, and the types select the
    precision. What is exact and has an instruction (`sqrt`, `floor`, `fma`...)
    uses the `math` dialect instead. Once f16 is lowered, `half_to_float` and
    `float_to_half` convert the i16 that holds one.

    ```mlir
    %y = kernel.math "atan2"(%a, %b) : (f32, f32) -> f32
    ```
  }];
  let arguments = (ins StrAttr:$function, Variadic<Kernel_Scalar>:$inputs);
  let results = (outs Kernel_Scalar:$result);
  let assemblyFormat = [{
    $function `(` $inputs `)` attr-dict `:` functional-type($inputs, results)
  }];
}

def Kernel_CallOp
    : Kernel_Op<"call", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Calls a C function that the host links";
  let description = [{
    It is called only for elements that reach the op. Target/Target.h gives the
    form of `prototype`, and the order of the scalar inputs and the results.

    The last inputs may be buffers, one for each array parameter. The function
    gets the address of byte `offsets[k]`, reads `sizes[k]` bytes from there,
    and changes them if `writes[k]`.

    With `once`, no call may be merged with another, repeated or dropped. With
    `ordered` too, they are made by one thread, in C order. `imported` says that
    the function is not inlined, and `host` that a GPU must leave it to the CPU.
    `cost` is in simple instructions.

    ```mlir
    %m, %e = kernel.call "frexp"(%x) as "double; double; out i32"
        : (f64) -> (f64, i32)
    ```
  }];
  let arguments = (ins StrAttr:$function, StrAttr:$prototype,
      Variadic<AnyTypeOf<[Kernel_Scalar, Kernel_BufferType]>>:$inputs,
      OptionalAttr<Kernel_ExprListAttr>:$offsets,
      OptionalAttr<Kernel_ExprListAttr>:$sizes,
      OptionalAttr<DenseBoolArrayAttr>:$writes,
      UnitAttr:$once, UnitAttr:$ordered, UnitAttr:$imported, UnitAttr:$host,
      DefaultValuedAttr<I64Attr, "100">:$cost);
  let results = (outs Variadic<Kernel_Scalar>:$results);
  let assemblyFormat = [{
    $function `(` $inputs `)` `as` $prototype
    (`at` $offsets^ `sizes` $sizes `writes` $writes)? attr-dict `:`
    functional-type($inputs, results)
  }];
  let extraClassDeclaration = [{
    /// Whether it must run where it stands, once for each index.
    bool isPinned() { return getOnce() || getHost() || getOffsets(); }
  }];
  let hasVerifier = 1;
}

#endif // ARRJIT_DIALECT_KERNEL_OPS
