// A part of ArrayOps.td: loops and branches.
//
// Only buffers and variables pass between blocks: an array value is used in the
// block that defines it.

def Array_ForOp : Array_StepOp<"for", [SingleBlock, NoRegionArguments,
                                       SameVariadicOperandSize]> {
  let summary = "A counted loop, with its loop-carried values";
  let description = [{
    The `induction` variable runs from `lower` up to just below `upper`, and has
    no value afterwards. Nothing in the loop changes the bounds. The front end's
    loops are normalised: the variable numbers the iterations, and a `range`'s
    own start and step are in the expressions that use it.

    `carry` lists the host variables and references that outlast an iteration.
    Each takes its initial value before the loop and the next from the
    `array.next` that ends the body, and keeps the last. Nothing else in the loop
    sets them. One with no initial value is not used until `array.next` has given
    it one. A number that only the device has is carried in memory, by reads and
    writes of rank 0.

    Only a loop that may end early has a `while`, which is tested before each
    iteration: `break`, `return` and `raise` clear a carried flag. They and
    `continue` put the rest of the body under an `array.if`, and a loop's `else`
    is an `array.if` after it.

    `vouched` is the program's word, as by `prange`, that iterations do not meet
    in memory where that cannot be proved, and that their float sums may be
    reordered. `parallel` is the compiler's finding that they may run at once.
    Such a loop carries nothing, and its allocations are each iteration's own.


    ```mlir
    array.for "v0" from "0" to "n0_0" step 1
        carry("v1" = "1", "v2", %u = %a, %v = %b) while "v1" {
      array.next ["lt(v0, 9)", "2*v0"] (%v, %u)
    }
    ```
  }];
  // What has no initial value is its own, in `initial_values` or
  // `initial_buffers`.
  let arguments = (ins Kernel_ExprAttr:$induction, Kernel_ExprAttr:$lower,
                       Kernel_ExprAttr:$upper,
                       ConfinedAttr<I64Attr, [IntPositive]>:$step,
                       Kernel_ExprListAttr:$variables,
                       Kernel_ExprListAttr:$initial_values,
                       Variadic<Kernel_BufferType>:$references,
                       Variadic<Kernel_BufferType>:$initial_buffers,
                       OptionalAttr<Kernel_ExprAttr>:$condition,
                       UnitAttr:$vouched, UnitAttr:$parallel);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = "NextOp getNext();";
}

def Array_NextOp : Array_Op<"next", [Terminator, HasParent<"ForOp">]> {
  let summary = "Ends an iteration, and sets what the loop carries, all at once";
  let arguments = (ins Kernel_ExprListAttr:$values,
                       Variadic<Kernel_BufferType>:$buffers);
  let assemblyFormat = "$values (` ` `(` $buffers^ `)`)? attr-dict";
  let hasVerifier = 1;
}

def Array_WhileOp : Array_StepOp<"while", [NoTerminator, SingleBlock,
                                           NoRegionArguments]> {
  let summary = "Repeats its steps for as long as a host condition holds";
  let description = [{
    An `outlined` loop becomes one kernel, which holds those inside it. Nothing
    else that it writes overlaps its `noalias` buffers. A `bounded` loop inside
    one is short enough to run without asking whether to stop.

    A `parallel` loop comes from such an `array.for`, and sets only its counter.
    On a GPU, `group_size` threads share the steps of an outlined loop, or of
    each iteration of a parallel one. A `host` loop runs on the CPU.

    ```mlir
    array.assign ["v0"] = ["0"]
    array.while "lt(v0, n0_0)" {
      array.assign ["v0"] = ["v0 + 1"]
    }
    ```
  }];
  let arguments = (ins Variadic<Kernel_BufferType>:$noalias,
                       Kernel_ExprAttr:$condition, UnitAttr:$outlined,
                       UnitAttr:$bounded, UnitAttr:$parallel, UnitAttr:$host,
                       DefaultValuedAttr<I32Attr, "1">:$group_size);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let builders = [
    OpBuilder<(ins "const Expr &":$condition), [{
      build($_builder, $_state, ::mlir::ValueRange(), condition);
    }]>
  ];
  let assemblyFormat = [{
    $condition (`outlined` $outlined^)? (`bounded` $bounded^)?
    (`parallel` $parallel^)? (`host` $host^)?
    (`noalias` `(` $noalias^ `)`)? attr-dict-with-keyword $bodyRegion
  }];
}

def Array_IfOp : Array_StepOp<"if", [NoTerminator, SingleBlock,
                                     NoRegionArguments]> {
  let summary = "Takes one of two lists of steps, by a host condition";
  let description = [{
    ```mlir
    array.if "lt(v0, 5)" {...} else {...}
    ```
  }];
  let arguments = (ins Kernel_ExprAttr:$condition);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat =
      "$condition attr-dict-with-keyword $thenRegion `else` $elseRegion";
}

def Array_AssignOp : Array_StepOp<"assign", [SameVariadicOperandSize]> {
  let summary = "Sets variables and references, all at once";
  let description = [{
    It stands where paths meet: before a loop, and last in a loop or a side of a
    branch. What it sets is used only past that point, so no expression changes
    its value between being made and being used.

    ```mlir
    array.assign ["v0"] = ["v0 + 1"] bind (%u, %v) to (%v, %u)
    ```
  }];
  let arguments = (ins Kernel_ExprListAttr:$variables,
                       Kernel_ExprListAttr:$values,
                       Variadic<Kernel_BufferType>:$references,
                       Variadic<Kernel_BufferType>:$sources);
  let assemblyFormat = [{
    $variables `=` $values (`bind` ` ` `(` $references^ `)` `to` ` `
    `(` $sources `)`)? attr-dict
  }];
}
