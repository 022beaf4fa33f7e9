#ifndef ARRJIT_DIALECT_ARRAY_OPS
#define ARRJIT_DIALECT_ARRAY_OPS

include "arrjit/Dialect/Kernel/IR/KernelBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Array_Dialect : Dialect {
  let name = "array";
  let cppNamespace = "::arrjit::array";
  let summary = "Whole-array values, and the steps of a program";
  let description = [{
    An array is an immutable function from indices to scalars, with no layout
    and no storage until fusion finds that it needs some. Memory is explicit and
    ordered: `read` takes a snapshot of a buffer and `write` changes one.

    In every expression on an op, i0, i1... are the indices of its result (for
    `write`, of its input). Nothing broadcasts or converts by itself.

    In a loop or a branch, a `read`, `write` or `fetch`, and a load, store or
    update of element code, also says `at [subscripts] in #layout`. That is what
    dependence tests read: see `Kernel/IR/Subscripts.h`.
  }];
  let dependentDialects = ["arrjit::kernel::KernelDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Array_ArrayType : TypeDef<Array_Dialect, "Array"> {
  let mnemonic = "of";
  let summary = "an array with symbolic extents";
  let description = [{ `!array.of<f32 ["n0_0", "4"]>` }];
  let parameters = (ins "::mlir::Type":$elementType,
                        "::arrjit::kernel::ExprListAttr":$extents);
  let assemblyFormat = "`<` $elementType $extents `>`";
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::Type":$elementType,
                                        "::llvm::ArrayRef<Expr>":$shape), [{
      auto *context = elementType.getContext();
      return $_get(context, elementType,
                   kernel::ExprListAttr::get(context, shape.vec()));
    }]>
  ];
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<Expr> getShape() const { return getExtents().getValue(); }
    size_t getRank() const { return getShape().size(); }
  }];
}

// These are long, so they are printed once, above the program.
class Array_StateAttr<string name, string spelling, string type>
    : StructAttr<Array_Dialect, name, spelling, "::arrjit::" # type> {
  let genMnemonicAlias = 1;
}

def Array_TargetAttr : Array_StateAttr<"Target", "target", "TargetInfo">;
def Array_SignatureAttr : Array_StateAttr<"Signature", "signature", "Signature">;
def Array_SampleAttr : Array_StateAttr<"Sample", "sample", "array::Sample">;
def Array_EnvironmentAttr
    : Array_StateAttr<"Environment", "environment", "ShapeEnvironment::State">;
def Array_OptionsAttr : Array_StateAttr<"Options", "options", "array::Options">;
def Array_RemarksAttr : Array_StateAttr<"Remarks", "remarks", "array::Remarks">;
def Array_FaultsAttr : Array_StateAttr<"Faults", "faults", "array::Faults">;
def Array_LaunchAttr : Array_StateAttr<"Launch", "launch", "array::Launch">;
def Array_TraitsAttr : StructAttr<Array_Dialect, "Traits", "traits",
                                  "::arrjit::plan::ResultTraits">;

class Array_Op<string mnemonic, list<Trait> traits = []>
    : Op<Array_Dialect, mnemonic, traits>;

// An op that stands in a program or its control flow, and has a verifier.
class Array_StepOp<string mnemonic, list<Trait> traits = []>
    : Array_Op<mnemonic, traits # [ParentOneOf<["ProgramOp", "ForOp", "WhileOp",
                                                "IfOp"]>]> {
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// The program and its memory
//===----------------------------------------------------------------------===//

def Array_ProgramOp
    : Array_Op<"program", [IsolatedFromAbove, NoTerminator, SingleBlock,
                           NoRegionArguments, SymbolTable]> {
  let summary = "One entry, typed for one signature";
  let description = [{
    Its ops take effect in order. Fusion replaces those on array values by
    `kernel.grid`s, and code generation replaces those by launches of functions
    in the modules `@device` and `@host`. What is left becomes the plan.

    Its attributes are all the state that passes have:

    - `target`: the table of capabilities, by default of a baseline CPU.
    - `signature` and `parameters`: the types of its arguments, and the names of
      those that are not outs.
    - `sample`: the call that it is compiled for. Ahead of time there is none.
    - `environment`: the guards so far, and the ranges of its variables.
    - `options` and `overrides`: what the user asked for.
    - `remarks`: what `explain` will say.
  }];
  let arguments = (ins StrAttr:$entry,
                       OptionalAttr<Array_TargetAttr>:$target,
                       OptionalAttr<Array_SignatureAttr>:$signature,
                       OptionalAttr<StrArrayAttr>:$parameters,
                       UnitAttr:$returns_tuple,
                       OptionalAttr<Array_SampleAttr>:$sample,
                       OptionalAttr<Array_EnvironmentAttr>:$environment,
                       OptionalAttr<Array_OptionsAttr>:$options,
                       OptionalAttr<Kernel_OverridesAttr>:$overrides,
                       OptionalAttr<Array_RemarksAttr>:$remarks);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let builders = [
    OpBuilder<(ins "::llvm::StringRef":$entry), [{
      $_state.getOrAddProperties<Properties>().entry =
          $_builder.getStringAttr(entry);
      $_state.addRegion();
    }]>
  ];
  let assemblyFormat = "$entry attr-dict-with-keyword $bodyRegion";
}

def Array_ArgumentOp : Array_StepOp<"argument", [Pure]> {
  let summary = "The memory of an array argument";
  let description = [{
    Offset 0 is its first element. There is one such op for an argument, and
    two arguments may overlap. `span` bounds the bytes from its lowest element
    to the end of its highest.

    ```mlir
    %x = array.argument 0 span "4*n0_0"
    ```
  }];
  let arguments = (ins I32Attr:$number, Kernel_ExprAttr:$span);
  let results = (outs Kernel_BufferType:$buffer);
  let assemblyFormat = "$number `span` $span attr-dict";
}

def Array_AllocOp : Array_StepOp<"alloc"> {
  let summary = "New memory, for a result or a temporary";
  let description = [{
    `reason` tells the user why a temporary exists. It is dropped if the buffer
    turns out to be a result.

    ```mlir
    %t = array.alloc "8*n0_0" zeroed because "it is stored into"
    ```
  }];
  let arguments = (ins Kernel_ExprAttr:$bytes, UnitAttr:$zeroed,
                       DefaultValuedStrAttr<StrAttr, "">:$reason);
  let results = (outs Res<Kernel_BufferType, "", [MemAlloc]>:$buffer);
  let assemblyFormat =
      "$bytes (`zeroed` $zeroed^)? (`because` $reason^)? attr-dict";
}

def Array_InitializeOp : Array_StepOp<"initialize"> {
  let summary = "Fills new memory with constant data";
  let description = [{
    It directly follows the `array.alloc` of a buffer of just that size. The data
    is part of the plan, and no code is generated for it.

    ```mlir
    %t = array.alloc "4"
    array.initialize %t with "\01\00\02\00"
    ```
  }];
  let arguments = (ins Arg<Kernel_BufferType, "", [MemWrite]>:$buffer,
                       StrAttr:$contents);
  let assemblyFormat = "$buffer `with` $contents attr-dict";
}

def Array_ReferenceOp : Array_StepOp<"reference"> {
  let summary = "Stands for whichever buffer was last assigned to it";
  let description = [{
    This is how a loop or a branch carries an array without copying it. `span`
    is as for `array.argument`, and `address` has the low bits of the address of
    offset 0. Memory lives for as long as a reference has it.

    ```mlir
    %u = array.reference span "8*n0_0" address "address(0) + 16*v2"
    ```
  }];
  let arguments = (ins Kernel_ExprAttr:$span, Kernel_ExprAttr:$address);
  let results = (outs Res<Kernel_BufferType, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "`span` $span `address` $address attr-dict";
}

def Array_ReadOp : Array_StepOp<"read", [MemoryEffects<[MemRead]>]> {
  let summary = "The elements that a buffer holds at this point";
  let description = [{
    `offset` gives each element's byte, as for `kernel.load`. A later write does
    not change the result.

    ```mlir
    %a = array.read %x["s0_0*i0 + 4*i1"] : <f32 ["n0_0", "n0_1"]>
    ```
  }];
  let arguments = !con((ins Kernel_BufferType:$buffer, Kernel_ExprAttr:$offset,
                            UnitAttr:$swapped), subscriptArguments);
  let results = (outs Array_ArrayType:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$buffer,
                   "const Expr &":$offset, CArg<"bool", "false">:$swapped), [{
      build($_builder, $_state, type, buffer, offset, swapped, nullptr, nullptr);
    }]>
  ];
  let assemblyFormat = !strconcat(
      "$buffer `[` $offset `]`", subscriptFormat,
      "(`swapped` $swapped^)? attr-dict `:` type($result)");
}

def Array_WriteOp : Array_StepOp<"write", [MemoryEffects<[MemWrite]>]> {
  let summary = "Stores every element of an array";
  let description = [{
    The input may have been read from the same bytes: fusion adds a copy where
    that needs one.

    ```mlir
    array.write %a, %out["4*i0"] : <f32 ["n0_0"]>
    ```
  }];
  let arguments = !con((ins Array_ArrayType:$input, Kernel_BufferType:$buffer,
                            Kernel_ExprAttr:$offset, UnitAttr:$swapped),
                       subscriptArguments);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$input, "::mlir::Value":$buffer,
                   "const Expr &":$offset, CArg<"bool", "false">:$swapped), [{
      build($_builder, $_state, input, buffer, offset, swapped, nullptr, nullptr);
    }]>
  ];
  let assemblyFormat = !strconcat(
      "$input `,` $buffer `[` $offset `]`", subscriptFormat,
      "(`swapped` $swapped^)? attr-dict `:` type($input)");
}

//===----------------------------------------------------------------------===//
// Array values
//===----------------------------------------------------------------------===//

def Array_MapOp : Array_StepOp<"map", [RecursiveMemoryEffects]> {
  let summary = "Runs element code at every index";
  let description = [{
    Inputs and results all have the extents `shape`, and there may be none of
    either. The body takes an element of each input and yields one of each
    result. From outside it may use only buffers.

    A body may load from buffers, which it sees as they are at this point. One
    that stores or updates runs exactly once for each index, here, after its
    inputs have been read. Any other gives only the elements that are used, but
    its faults are raised for all of them.

    ```mlir
    %c = array.map ["n0_0"] (%a) : (!array.of<f32 ["n0_0"]>)
        -> !array.of<f32 ["n0_0"]> {
    ^bb0(%x: f32):
      %y = arith.mulf %x, %x : f32
      kernel.yield %y : f32
    }
    ```
  }];
  let arguments = (ins Kernel_ExprListAttr:$shape,
                       Variadic<Array_ArrayType>:$inputs);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $shape `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
    $bodyRegion
  }];
  let extraClassDeclaration = [{
    ::mlir::Block *getBody() { return &getBodyRegion().front(); }
  }];
}

def Array_ViewOp : Array_StepOp<"view", [Pure]> {
  let summary = "The input's elements at other indices";
  let description = [{
    `map` has an expression for each axis of the input. Slices, transposes,
    broadcasts, reshapes, rolls and reflections are all views. The map must be
    in range wherever the result is used.

    ```mlir
    %t = array.view %a["i1", "i0 + 1"] : <f32 ["2", "5"]> -> <f32 ["4", "2"]>
    ```
  }];
  let arguments = (ins Array_ArrayType:$input, Kernel_ExprListAttr:$map);
  let results = (outs Array_ArrayType:$result);
  let assemblyFormat =
      "$input `` $map attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
}

def Array_ChooseOp : Array_StepOp<"choose", [Pure, SameOperandsAndResultType]> {
  let summary = "At each index, the first input whose condition holds";
  let description = [{
    The last input has no condition. Only the chosen input is evaluated, so an
    input may be a view that is out of range elsewhere. This is concatenation,
    stacking and constant padding.

    ```mlir
    %joined = array.choose ["lt(i0, n0_0)"] %a, %b : <f32 ["n0_0 + n1_0"]>
    ```
  }];
  let arguments = (ins Kernel_ExprListAttr:$conditions,
                       Variadic<Array_ArrayType>:$inputs);
  let results = (outs Array_ArrayType:$result);
  let assemblyFormat = "$conditions $inputs attr-dict `:` type($result)";
}

def Array_ReduceOp : Array_StepOp<"reduce", [Pure]> {
  let summary = "Reduces some axes away";
  let description = [{
    The inputs have one shape, and `axes` ascends. The combiner takes two tuples
    of elements and yields one. It must be associative and commutative, with
    `identities` as its neutral tuple, and may use no value from outside. Its
    last argument is an i1 that is true only if the second tuple is known to
    come later in C order, which spares `argmax` a comparison.

    A result that is just the `arith.addf` of its two arguments is summed in
    blocks with compensation, and left to right under 8 terms.

    An `ordered` reduction takes its terms one at a time in C order, so its
    combiner need be neither associative nor commutative, and nothing is
    compensated. It has twice the inputs: the terms, and then the seeds that it
    starts from, which are the same all along the reduced axes.

    ```mlir
    %s = array.reduce %a over [1] from [0.0 : f32]
        : (!array.of<f32 ["2", "5"]>) -> !array.of<f32 ["2"]> {
    ^bb0(%p: f32, %q: f32, %inOrder: i1):
      %r = arith.addf %p, %q : f32
      kernel.yield %r : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Array_ArrayType>:$inputs,
                       DenseI64ArrayAttr:$axes, ArrayAttr:$identities,
                       UnitAttr:$ordered);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    (`ordered` $ordered^)? $inputs `over` $axes `from` $identities attr-dict `:`
    functional-type($inputs, $results) $combiner
  }];
  let extraClassDeclaration = [{
    ::mlir::OperandRange getTerms() {
      return getInputs().take_front(getNumResults());
    }
    ::mlir::OperandRange getSeeds() {
      return getInputs().drop_front(getNumResults());
    }
  }];
}

def Array_ScanOp : Array_StepOp<"scan", [Pure]> {
  let summary = "The inclusive scan along one axis";
  let description = [{
    The combiner and identities are as for `array.reduce`, but its second tuple
    always comes later, so it need not be commutative.

    ```mlir
    %s = array.scan %a along 0 from [0 : i64]
        : (!array.of<i64 ["9"]>) -> !array.of<i64 ["9"]> {...}
    ```
  }];
  let arguments = (ins Variadic<Array_ArrayType>:$inputs, I32Attr:$axis,
                       ArrayAttr:$identities);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `along` $axis `from` $identities attr-dict `:`
    functional-type($inputs, $results) $combiner
  }];
}

include "arrjit/Dialect/Array/IR/ControlOps.td"

//===----------------------------------------------------------------------===//
// The host's part
//===----------------------------------------------------------------------===//

def Array_CheckOp : Array_StepOp<"check"> {
  let summary = "Fails the call unless a host condition holds";
  let description = [{
    `kind`, `message` and `details` are as for `kernel.fault`. A check that uses
    no variable runs before the first kernel.

    ```mlir
    array.check "lt(0, n0_0)" else "value" "max of {} elements" ["n0_0"]
    ```
  }];
  let arguments = (ins Kernel_ExprAttr:$condition, StrAttr:$kind,
                       StrAttr:$message, Kernel_ExprListAttr:$details);
  let assemblyFormat = "$condition `else` $kind $message $details attr-dict";
}

def Array_FetchOp : Array_StepOp<"fetch"> {
  let summary = "Waits for the device and sets a host variable from memory";
  let description = [{
    The bytes are zero-extended. Faults reported so far are raised first. A
    GPU's outlined loop reads it `alignment` bytes at a time.

    ```mlir
    array.fetch %count["0"] bytes 8 into 0
    ```
  }];
  let arguments = !con((ins Kernel_BufferType:$buffer, Kernel_ExprAttr:$offset,
                            I32Attr:$bytes, I32Attr:$variable,
                            DefaultValuedAttr<I32Attr, "1">:$alignment),
                       subscriptArguments);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$buffer, "const Expr &":$offset,
                   "uint32_t":$bytes, "uint32_t":$variable,
                   CArg<"uint32_t", "1">:$alignment), [{
      build($_builder, $_state, buffer, offset, bytes, variable, alignment,
            nullptr, nullptr);
    }]>
  ];
  let assemblyFormat = !strconcat(
      "$buffer `[` $offset `]`", subscriptFormat,
      "`bytes` $bytes `into` $variable attr-dict");
}

def Array_ResultOp : Array_StepOp<"result"> {
  let summary = "Gives the caller its next result, as an array";
  let description = [{
    The buffer is an allocation, an argument or a reference. `dtype` is what
    `DType::parse` reads.

    ```mlir
    array.result %r["0"] "<f4" shape ["n0_0"] strides ["4"]
    ```
  }];
  let arguments = (ins Kernel_BufferType:$buffer, Kernel_ExprAttr:$offset,
                       StrAttr:$dtype, Kernel_ExprListAttr:$shape,
                       Kernel_ExprListAttr:$strides,
                       OptionalAttr<Array_TraitsAttr>:$traits);
  let assemblyFormat = [{
    $buffer `[` $offset `]` $dtype `shape` $shape `strides` $strides attr-dict
  }];
}

def Array_HostResultOp : Array_StepOp<"host_result"> {
  let summary = "Gives the caller its next result, as a Python scalar";
  let description = [{
    A complex number has two words, and the others one. A float may have a
    second, which is nonzero if the first is in fact an int.

    ```mlir
    array.host_result "<i8" ["n0_0"]
    ```
  }];
  let arguments = (ins StrAttr:$dtype, Kernel_ExprListAttr:$words);
  let assemblyFormat = "$dtype $words attr-dict";
}

//===----------------------------------------------------------------------===//
// The steps that only passes make
//===----------------------------------------------------------------------===//

def Array_LaunchOp
    : Array_StepOp<"launch", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel's function";
  let description = [{
    In a GPU's program, a function of `@host` is a host call.

    ```mlir
    array.launch @device::@kernel0(%x, %r) {launch = #launch}
    ```
  }];
  let arguments = (ins SymbolRefAttr:$kernel,
                       Variadic<Kernel_BufferType>:$buffers,
                       Array_LaunchAttr:$launch);
  let assemblyFormat = "$kernel `(` $buffers `)` attr-dict";
}

def Array_CheckFaultsOp : Array_StepOp<"check_faults"> {
  let summary = "Waits for the device, and raises the first fault in a table";
  let description = [{
    Fault k has a flag and a value, as two int64s at byte 16 * k. Once a program
    has these, `array.fetch` no longer raises faults.

    ```mlir
    array.check_faults %table {faults = #faults}
    ```
  }];
  let arguments = (ins Kernel_BufferType:$table, Array_FaultsAttr:$faults);
  let assemblyFormat = "$table attr-dict";
  let extraClassDeclaration = "static constexpr int64_t bytesPerFault = 16;";
}

def Array_ReleaseOp : Array_StepOp<"release"> {
  let summary = "Ends the life of an allocation or a reference";
  let arguments = (ins Kernel_BufferType:$buffer);
  let assemblyFormat = "$buffer attr-dict";
}

include "arrjit/Dialect/Array/IR/CompositeOps.td"

#endif // ARRJIT_DIALECT_ARRAY_OPS
