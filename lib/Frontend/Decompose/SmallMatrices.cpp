#include "SmallMatrices.h"

#include "Builtins/WholeArray/Common.h"
#include "InlinedArray.h"
#include "MatrixElements.h"

namespace arrjit::frontend {
namespace {

/// The code grows with the cube of the side, and is then slow to compile.
constexpr int64_t largestReal = 8, largestComplex = 4;
constexpr const char *reason = "a factorisation needs it";

using Matrix = std::vector<Elements>;

/// `dense` is in C order.
void storeAt(Context &c, const Array &dense, const Exprs &indices,
             const Element &element) {
  Expr byte = linearIndex(indices, dense.shape) * dense.dtype.size();
  for (const Scalar &part : element.scalars) {
    c.builder.store(part, {dense.storage->buffer, byte});
    byte = byte + scalarSize(part.kind);
  }
}

/// The matrices of a stack, in a map over its batch and perhaps more axes.
class Stack {
public:
  Stack(Context &c, const Array &array)
      : c(c), array(array), inlined(c, array, reason) {}

  /// The columns from `first` on.
  Matrix load(int64_t rows, int64_t columns, const Expr &first = 0) const {
    Matrix m(rows);
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t j = 0; j < columns; ++j)
        m[i].push_back({array.dtype, inlined.at(indicesOf(i, first + j))});
    return m;
  }
  /// `result` has this stack's shape, and `m` some of its columns.
  void store(const Array &result, const Matrix &m,
             const Expr &first = 0) const {
    for (int64_t i = 0; i < std::ssize(m); ++i)
      for (int64_t j = 0; j < std::ssize(m[i]); ++j)
        storeAt(c, result, indicesOf(i, first + j), m[i][j]);
  }

private:
  Exprs indicesOf(const Expr &row, const Expr &column) const {
    return splice(indexRange(0, array.rank()), array.rank() - 2, 2,
                  {row, column});
  }

  Context &c;
  const Array &array;
  InlinedArray inlined;
};

void forEachMatrix(Context &c, const Exprs &shape,
                   const std::function<void()> &body) {
  c.builder.map(shape, {}, [&](const Scalars &) {
    body();
    return Scalars();
  });
}

/// Makes the leading square upper triangular, with the multipliers below its
/// diagonal, and says whether it has exchanged rows an odd number of times. No
/// register can be indexed, so the pivot rises by one exchange at a time.
Scalar eliminate(Context &c, Matrix &w) {
  Scalar isOdd = c.builder.value(0, ScalarKind::Bool);
  for (size_t k = 0; k < w.size(); ++k) {
    for (size_t i = k + 1; i < w.size(); ++i) {
      Scalar isLarger = sizeOf(w[i][k]) > sizeOf(w[k][k]);
      for (auto [upper, lower] : llvm::zip_equal(w[k], w[i]))
        std::tie(upper, lower) =
            std::pair(selectElement(isLarger, lower, upper),
                      selectElement(isLarger, upper, lower));
      isOdd = isOdd ^ isLarger;
    }
    Element pivot =
        selectElement(sizeOf(w[k][k]) == 0, constant(w[k][k], 1), w[k][k]);
    for (size_t i = k + 1; i < w.size(); ++i) {
      w[i][k] = apply(c, "divide", {w[i][k], pivot});
      for (size_t j = k + 1; j < w[k].size(); ++j)
        w[i][j] = minusProduct(c, w[i][j], w[i][k], w[k][j]);
    }
  }
  return isOdd;
}

void requireNonzeroDiagonal(Context &c, const Matrix &w, const char *problem) {
  Scalar hasZero = c.builder.value(0, ScalarKind::Bool);
  for (size_t k = 0; k < w.size(); ++k)
    hasZero = hasZero | (sizeOf(w[k][k]) == 0);
  c.builder.faultIf(hasZero,
                    {ErrorKind::Value, std::string("LinAlgError: ") + problem});
}

Exprs batchOf(const Array &a) { return splice(a.shape, a.rank() - 2, 2); }

/// `a`'s batch of new matrices.
Array newStack(Context &c, const Array &a, const Expr &rows,
               const Expr &columns) {
  return uninitialized(
      c, a.dtype, splice(a.shape, a.rank() - 2, 2, {rows, columns}), reason);
}

} // namespace

std::optional<int64_t> smallSide(Context &c, const Array &matrices) {
  const Expr &side = matrices.shape.back();
  int64_t largest =
      isComplex(matrices.dtype.scalar()) ? largestComplex : largestReal;
  std::optional<int64_t> n = c.env.peek(side);
  return n && c.env.guard(both(lt(0, side), le(side, largest))) &&
                 c.env.guard(eq(side, *n))
             ? n
             : std::nullopt;
}

Array solveSmall(Context &c, const Array &a, const Array &b, int64_t n) {
  // An inverse has all its columns at one point. Otherwise each has its own,
  // which repeats the elimination.
  Exprs shape = batchOf(a);
  Expr columns = b.shape.back(), first = 0;
  int64_t together = c.env.guard(eq(columns, n)) ? n : 1;
  if (together == n || c.env.guard(eq(columns, 1))) {
    columns = together;
  } else {
    first = Expr::index(shape.size());
    shape.push_back(columns);
  }
  Stack left(c, a), right(c, b);
  Array result = newStack(c, b, n, columns);
  forEachMatrix(c, shape, [&] {
    Matrix w = left.load(n, n), x = right.load(n, together, first);
    for (auto [row, more] : llvm::zip_equal(w, x))
      llvm::append_range(row, more);
    eliminate(c, w);
    requireNonzeroDiagonal(c, w, "Singular matrix");
    for (int64_t k = n; k-- > 0;) {
      for (int64_t j = 0; j < together; ++j) {
        Element rest = w[k][n + j];
        for (int64_t i = k + 1; i < n; ++i)
          rest = minusProduct(c, rest, w[k][i], x[i][j]);
        x[k][j] = apply(c, "divide", {rest, w[k][k]});
      }
    }
    right.store(result, x, first);
  });
  return result;
}

Values factorSmall(Context &c, const Array &a, int64_t n) {
  Stack stack(c, a);
  Array factors = newStack(c, a, n, n),
        signs = uninitialized(c, ScalarKind::Int64, batchOf(a), reason);
  forEachMatrix(c, signs.shape, [&] {
    Matrix w = stack.load(n, n);
    Scalar sign = select(eliminate(c, w), c.builder.value(-1), 1);
    stack.store(factors, w);
    storeAt(c, signs, indexRange(0, signs.rank()), Element::of(sign));
  });
  return {factors, signs};
}

Array choleskySmall(Context &c, const Array &a, int64_t n) {
  Stack stack(c, a);
  Array factor = newStack(c, a, n, n);
  forEachMatrix(c, batchOf(a), [&] {
    Matrix u = stack.load(n, n);
    for (int64_t k = 0; k < n; ++k) {
      for (int64_t i = 0; i < k; ++i) {
        Element weight = apply(c, "conjugate", {u[i][k]});
        for (int64_t j = k; j < n; ++j)
          u[k][j] = minusProduct(c, u[k][j], weight, u[i][j]);
        u[k][i] = constant(weight, 0);
      }
      u[k][k] = rootOfPivot(u[k][k]);
      for (int64_t j = k + 1; j < n; ++j)
        u[k][j] = dividedByReal(u[k][j], u[k][k]);
    }
    requireNonzeroDiagonal(c, u, "Matrix is not positive definite");
    stack.store(factor, u);
  });
  return factor;
}

} // namespace arrjit::frontend
