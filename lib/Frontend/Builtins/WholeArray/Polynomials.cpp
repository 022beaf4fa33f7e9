// The built-ins that Prelude/Polynomials.arr defines, and `polyval`.

#include "Common.h"
#include "Prelude/Prelude.h"

namespace arrjit::frontend {
namespace {

Value polyval(Context &c, const Call &call) {
  Array x = toArray(c, call["x"]), p = toLine(c, call, "p");
  int64_t terms = toConstant(c, integer(p.shape[0]), "the degree");
  Value y = c.call("zeros_like", {x});
  for (int64_t k = 0; k < terms; ++k)
    y = c.call("add", {c.call("multiply", {y, x}), fixAxis(p, 0, k)});
  return y;
}

} // namespace

Section polynomialSection() {
  Prelude in("Polynomials.arr");
  return {
      "Polynomials",
      {{"polyval", "p, x", polyval,
        "A polynomial's values. Each degree is compiled anew."},
       {"polyadd", "a1, a2", in("polyadd"), "The sum of two polynomials."},
       {"polysub", "a1, a2", in("polysub"), "Their difference."},
       {"polymul", "a1, a2", in("polymul"), "Their product."},
       {"polydiv", "u, v", in("polydiv"), "Their quotient and remainder."},
       {"polyder", "p, m=1", in("polyder"), "A derivative."},
       {"polyint", "p, m=1, k=None", in("polyint"), "An antiderivative."},
       {"polyfit", "x, y, deg, rcond=None, full=False, w=None, cov=False",
        in("polyfit"), "The least-squares polynomial through some points."},
       {"roots", "p", in("roots"),
        "The roots, which are real if all of them are."},
       {"poly", "seq_of_zeros", in("poly"),
        "The polynomial with these roots, or a matrix's characteristic one."}}};
}

} // namespace arrjit::frontend
