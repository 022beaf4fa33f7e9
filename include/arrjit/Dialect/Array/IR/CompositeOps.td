// A part of ArrayOps.td: the ops that a tuned library would have.
//
// A pass may claim one for a strategy that suits the target. `array-decompose`
// replaces the rest by plainer ops, which are right everywhere.
//
// A complex array is two operands or results: its real part, and then its
// imaginary part. Axes before those that an op names are a batch.

class Array_CompositeOp<string mnemonic, list<Trait> traits = []>
    : Array_StepOp<mnemonic, traits> {
  string signature = " attr-dict `:` functional-type(operands, results)";
}

def Array_ContractOp : Array_CompositeOp<"contract", [Pure]> {
  let summary = "Sums of products: `matmul`, `dot`, `einsum` and their kin";
  let description = [{
    `axes` gives, for each axis of each factor, the axis of the whole product
    that it runs along. The result has the first of those, and the rest are
    summed. With two results, every factor is complex.

    A factor has the result's element type, or is an f16 or a bf16 where that is
    f32. Integers wrap, and i1 takes `and` for the product and `or` for the sum.
    Float terms may be grouped in any way, and joined by FMA. With `chained`,
    the factors may also be multiplied and summed a pair at a time, although an
    infinity may then stand where a NaN would.

    ```mlir
    %c = array.contract %a, %b along [[0, 2], [2, 1]]
        : (!array.of<f16 ["8", "n0_1"]>, !array.of<f16 ["n0_1", "9"]>)
        -> !array.of<f32 ["8", "9"]>
    ```
  }];
  let arguments = (ins Variadic<Array_ArrayType>:$factors,
      TypedArrayAttrBase<I64ArrayAttr, "lists of axes">:$axes,
      UnitAttr:$chained);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let assemblyFormat =
      "$factors `along` $axes (`chained` $chained^)?" # signature;
  let extraClassDeclaration = [{
    /// The array of a real factor, or the two of a complex one.
    ::mlir::OperandRange getFactor(unsigned number) {
      return getFactors().slice(number * getNumResults(), getNumResults());
    }
    std::vector<unsigned> getAxesOf(unsigned factor);
    /// The extents of the whole product.
    ExprList getProductShape();
  }];
}

def Array_SortOp : Array_CompositeOp<"sort", [Pure, AttrSizedOperandSegments]> {
  let summary = "Sorts along the last axis, stably";
  let description = [{
    Gives the keys in ascending order, and then each `carried` array, whose
    elements have moved with their keys. `argsort` carries the indices. The two
    zeros are equal, and NaNs are equal and last. An integer is signed, unless it
    is an i1 or the op says `unsigned`.

    `ranks` are arrays of i64, of any shape. If there are any, a selection will
    do: only the positions that they hold must have their sorted elements, with
    no greater key before and no lesser one after. A negative position counts
    from the end, and one out of range is ignored.

    ```mlir
    %sorted, %order = array.sort %a carrying (%indices)
        : (!array.of<f32 ["9"]>, !array.of<i64 ["9"]>)
        -> (!array.of<f32 ["9"]>, !array.of<i64 ["9"]>)
    ```
  }];
  let arguments = (ins Array_ArrayType:$keys,
                       Variadic<Array_ArrayType>:$carried,
                       Variadic<Array_ArrayType>:$ranks, UnitAttr:$is_unsigned);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let assemblyFormat = [{
    (`unsigned` $is_unsigned^)? $keys (`carrying` ` ` `(` $carried^ `)`)?
    (`ranks` ` ` `(` $ranks^ `)`)?
  }] # signature;
  let extraClassDeclaration = [{
    /// The keys and what they carry, which have a result each.
    ::mlir::OperandRange getMoved() {
      return getOperands().take_front(1 + getCarried().size());
    }
  }];
}

def Array_FFTOp : Array_CompositeOp<"fft", [Pure]> {
  let summary = "The discrete Fourier transform along one axis";
  let description = [{
    The axis is the last unless the op names another, and its length n must be
    positive. The elements are f32 or f64. Neither direction is scaled, except by
    `scale`, which is a double of the host's. It is fastest if the input lies in
    C order.

    The forward transform may take a real array, and then gives the first
    n / 2 + 1 elements of the spectrum. The inverse may take those and give a real
    array. It ignores the imaginary parts that no real array's spectrum has.

    ```mlir
    %re, %im = array.fft %x : (!array.of<f32 ["8"]>)
        -> (!array.of<f32 ["5"]>, !array.of<f32 ["5"]>)
    %y = array.fft inverse %re, %im along 0 times "fdiv(ffromint(1), ffromint(8))"
        : (!array.of<f32 ["5"]>, !array.of<f32 ["5"]>) -> !array.of<f32 ["8"]>
    ```
  }];
  let arguments = (ins Variadic<Array_ArrayType>:$input, UnitAttr:$inverse,
                       OptionalAttr<I32Attr>:$axis,
                       OptionalAttr<Kernel_ExprAttr>:$scale);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let assemblyFormat = [{
    (`inverse` $inverse^)? $input (`along` $axis^)? (`times` $scale^)?
  }] # signature;
  let extraClassDeclaration = [{
    unsigned getTransformedAxis();
    /// That of the signal.
    Expr getLength();
  }];
}

// The factorisations take square matrices of f32 or f64, real or complex. Those
// that can fail have an effect, as `kernel.fault` does.

def Array_SolveOp
    : Array_CompositeOp<"solve", [SameVariadicOperandSize,
                                  MemoryEffects<[MemWrite]>]> {
  let summary = "Solves `matrix @ x = right`, with partial pivoting";
  let description = [{
    `right` has the matrix's batch and rows, and any number of columns. A pivot
    of zero fails the call with "Singular matrix".

    ```mlir
    %x = array.solve %a for %b
        : (!array.of<f64 ["3", "3"]>, !array.of<f64 ["3", "1"]>)
        -> !array.of<f64 ["3", "1"]>
    ```
  }];
  let arguments = (ins Variadic<Array_ArrayType>:$matrix,
                       Variadic<Array_ArrayType>:$right);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let assemblyFormat = "$matrix `for` $right" # signature;
}

def Array_LUOp : Array_CompositeOp<"lu", [Pure]> {
  let summary = "The LU factorisation, with partial pivoting";
  let description = [{
    `factors` has U on and above the diagonal, and below it L, whose own diagonal
    is ones. Their product is the matrix with its rows permuted, and `sign` is
    that permutation's: 1 or -1, as an i64. A singular matrix leaves a zero on
    U's diagonal.

    ```mlir
    %factors, %sign = array.lu %a : (!array.of<f64 ["3", "3"]>)
        -> (!array.of<f64 ["3", "3"]>, !array.of<i64 []>)
    ```
  }];
  let arguments = (ins Variadic<Array_ArrayType>:$matrix);
  let results = (outs Variadic<Array_ArrayType>:$factors, Array_ArrayType:$sign);
  let assemblyFormat = "$matrix" # signature;
}

def Array_CholeskyOp : Array_CompositeOp<"cholesky", [MemoryEffects<[MemWrite]>]> {
  let summary = "The upper Cholesky factor";
  let description = [{
    Only the matrix's upper triangle counts, and the factor has zeros below its
    own. If there is no factor, the call fails with "Matrix is not positive
    definite".

    ```mlir
    %u = array.cholesky %a : (!array.of<f64 ["3", "3"]>)
        -> !array.of<f64 ["3", "3"]>
    ```
  }];
  let arguments = (ins Variadic<Array_ArrayType>:$matrix);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let assemblyFormat = "$matrix" # signature;
}

def Array_FactorizeOp : Array_CompositeOp<"factorize", [Pure]> {
  let summary = "A factorisation that only the runtime's library computes";
  let description = [{
    It has no decomposition. `routine` is `qr`, `svd`, `eigh` or `eig`, whose
    factors docs/formats.md lists. The results are the first of those, or all.
    With `full`, the orthogonal factors are square.

    ```mlir
    %w, %v = array.factorize "eigh" %a : (!array.of<f64 ["3", "3"]>)
        -> (!array.of<f64 ["3"]>, !array.of<f64 ["3", "3"]>)
    ```
  }];
  let arguments = (ins StrAttr:$routine, Variadic<Array_ArrayType>:$matrix,
                       UnitAttr:$full);
  let results = (outs Variadic<Array_ArrayType>:$results);
  let assemblyFormat = "$routine (`full` $full^)? $matrix" # signature;
  let extraClassDeclaration = [{
    /// The types of the parts of each factor. An unknown routine has none.
    static ::llvm::SmallVector<::llvm::SmallVector<::mlir::Type, 2>>
    getFactorTypes(::llvm::StringRef routine, ::mlir::ValueRange matrix,
                   bool isFull);
    /// The results, factor by factor.
    ::llvm::SmallVector<::mlir::ValueRange> getFactors();
  }];
}

def Array_LibraryCallOp
    : Array_StepOp<"library_call", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Runs a routine of the runtime's library";
  let description = [{
    It works in place on distinct allocations, each of which holds a dense array
    of its `dtypes`. docs/formats.md says what each routine takes. In a GPU's
    program it runs on the host, as a host call does.

    ```mlir
    array.library_call "sort"(%keys) ["<f4"] sizes ["n0_0", "n0_1"]
    ```
  }];
  let arguments = (ins StrAttr:$routine, Variadic<Kernel_BufferType>:$buffers,
                       StrArrayAttr:$dtypes, Kernel_ExprListAttr:$sizes);
  let assemblyFormat =
      "$routine `(` $buffers `)` $dtypes `sizes` $sizes attr-dict";
}
