// scipy.special, which Prelude/Special.arr, Gamma.arr and Bessel.arr define.

#include "Builtins/Lookup.h"
#include "Core/Arrays.h"
#include "Core/Numbers.h"
#include "Prelude/Prelude.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// SciPy's functions differ in which operands give a float32.
enum Precision : uint8_t {
  /// Only float32 ones.
  Matching,
  /// The same, and it is accurate enough to work in float32 for those.
  Native,
  /// Any that a float32 holds, and Python numbers beside those.
  Narrowest,
};

ScalarKind resultKind(Context &c, const Call &call, const Values &operands,
                      Precision precision) {
  std::vector<Type> types;
  for (const Value &operand : operands) {
    Type type = typeOf(operand).value();
    if ((type.dtype.isRecord() && !type.dtype.vectorShape()) ||
        isComplex(laneKind(type.dtype)))
      c.fail(ErrorKind::NotImplemented, "'" + call.name +
                                            "' takes real numbers, not " +
                                            describe(operand));
    types.push_back({laneKind(type.dtype), type.weak});
  }
  auto hasOwn = [&](ScalarKind kind) {
    return
        [kind](const Type &type) { return !type.weak && type.dtype == kind; };
  };
  if (llvm::any_of(types, hasOwn(Float64)))
    return Float64;
  Type common = resultType(c, types);
  bool isSingle =
      precision == Narrowest
          ? !common.weak && promote(common.dtype.scalar(), Float32) == Float32
          : llvm::all_of(types, hasOwn(Float32));
  return isSingle ? Float32 : c.defaultFloat();
}

/// Maps the prelude's function of the first of `names`. A None reaches it as
/// it is.
Builtin special(Prelude file, llvm::StringRef names,
                const std::string &parameters, Precision precision,
                std::string doc) {
  auto run = [=, function = names.split(' ').first.str()](Context &c,
                                                          const Call &call) {
    Values operands;
    for (const auto &[name, value] : call.bound)
      if (name != "out" && !value.is<None>())
        operands.push_back(toOperand(c, value, "'" + call.name + "'"));
    // Without its `q`, zeta is another of SciPy's ufuncs.
    ScalarKind kind = resultKind(
        c, call, operands,
        operands.size() + 1 < call.bound.size() ? Matching : precision);
    return mapNumbers(c, operands, [&](Values x) {
      for (Value &number : x)
        number = toElement(c, number, precision == Native ? kind : Float64);
      x.resize(call.bound.size() - 1);
      return Values{toElement(c, castTo(c, file.call(c, function, x), kind))};
    })[0];
  };
  std::vector<std::string> paths;
  for (llvm::StringRef name : llvm::split(names, ' '))
    paths.push_back("scipy.special." + name.str());
  return {llvm::join(paths, " "), parameters + ", out=None", run,
          std::move(doc), true};
}

Value sameAsUfunc(Context &c, const Call &call) {
  Value x = toOperand(c, call["x"], "'" + call.name + "'");
  // SciPy has no loops for integers or 16-bit floats.
  if (!isComplex(laneKind(typeOf(x)->dtype)))
    x = castTo(c, x, resultKind(c, call, {x}, Matching));
  return c.call(llvm::StringRef(call.name).rsplit('.').second, {x},
                {call.bound.begin() + 1, call.bound.end()});
}

} // namespace

std::vector<Section> specialSections() {
  Prelude in("Special.arr"), gamma("Gamma.arr"), bessel("Bessel.arr");
  Section section{
      "SciPy's special functions",
      {{"scipy.special.erf scipy.special.erfc scipy.special.gamma "
        "scipy.special.gammaln scipy.special.log1p scipy.special.expm1 "
        "scipy.special.exp2 scipy.special.cbrt",
        "x, out=None, *, where=None, dtype=None", sameAsUfunc,
        "The ufuncs of these names.", true},
       special(in, "expit", "x", Native, "The logistic function."),
       special(in, "log_expit", "x", Native, "Its logarithm."),
       special(in, "logit", "p", Native, "Its inverse."),
       special(in, "exprel", "x", Native, "`expm1(x) / x`, and 1 at 0."),
       special(in, "xlogy", "x, y", Native,
               "`x * log(y)`, and 0 where `x` is."),
       special(in, "xlog1py", "x, y", Native, "The same with `log1p(y)`."),
       special(in, "entr", "x", Narrowest, "`-x * log(x)`."),
       special(in, "rel_entr", "x, y", Narrowest, "`x * log(x / y)`."),
       special(in, "kl_div", "x, y", Narrowest, "That, less `x` and plus `y`."),
       special(in, "huber", "delta, r", Narrowest, "Huber's loss."),
       {"scipy.special.logsumexp",
        "a, axis=None, b=None, keepdims=False, return_sign=False",
        in("logsumexp"), "`log(sum(b * exp(a)))`, without overflow."},
       {"scipy.special.softmax", "x, axis=None", in("softmax"),
        "`exp(x)` over its sum."},
       {"scipy.special.log_softmax", "x, axis=None", in("log_softmax"),
        "Its logarithm."},
       special(in, "ndtr", "x", Matching, "The normal distribution function."),
       special(in, "log_ndtr", "x", Matching, "Its logarithm."),
       special(in, "ndtri", "p", Narrowest, "Its inverse."),
       special(in, "erfcx", "x", Matching, "`exp(x * x) * erfc(x)`."),
       special(in, "erfinv", "y", Narrowest, "The inverse of `erf`."),
       special(in, "erfcinv", "y", Narrowest, "The inverse of `erfc`."),
       {"scipy.special.lambertw", "z, k=0, tol=1e-08", in("lambertw"),
        "Lambert's W on branch `k`, as a complex number. `tol` is ignored."},
       special(gamma, "loggamma", "x", Matching,
               "`gammaln`, and NaN below zero."),
       special(gamma, "gammasgn", "x", Matching, "The sign of `gamma`."),
       special(gamma, "digamma psi", "x", Matching,
               "The derivative of `gammaln`."),
       {"scipy.special.polygamma", "n, x", gamma("polygamma"),
        "Derivative `n` of that."},
       special(gamma, "gammainc", "a, x", Matching,
               "The regularised lower incomplete gamma function."),
       special(gamma, "gammaincc", "a, x", Matching, "The upper one."),
       special(gamma, "beta", "a, b", Matching, "The beta function."),
       special(gamma, "betaln", "a, b", Matching,
               "The logarithm of its magnitude."),
       special(gamma, "betainc", "a, b, x", Narrowest,
               "The regularised incomplete beta function."),
       special(gamma, "binom", "n, k", Narrowest,
               "The binomial coefficient, of any real numbers."),
       {"scipy.special.comb", "N, k, *, exact=False, repetition=False",
        gamma("comb"), "The number of combinations, as a float."},
       {"scipy.special.factorial", "n, exact=False", gamma("factorial"),
        "`n!`, as a float."},
       special(gamma, "zeta", "x, q=None", Narrowest,
               "Riemann's zeta function, or with `q` Hurwitz's."),
       special(bessel, "jv", "v, x", Narrowest,
               "Bessel's function of the first kind."),
       special(bessel, "j0", "x", Matching, "That of order 0."),
       special(bessel, "j1", "x", Matching, "That of order 1."),
       special(bessel, "iv", "v, x", Narrowest,
               "The modified function of the first kind."),
       special(bessel, "i0", "x", Matching, "That of order 0."),
       special(bessel, "i1", "x", Matching, "That of order 1."),
       special(bessel, "ive", "v, x", Narrowest, "`iv(v, x) * exp(-abs(x))`."),
       special(bessel, "i0e", "x", Matching, "That of order 0."),
       special(bessel, "i1e", "x", Matching, "That of order 1."),
       special(bessel, "kv", "v, x", Narrowest,
               "The modified function of the second kind."),
       special(bessel, "k0", "x", Matching, "That of order 0."),
       special(bessel, "k1", "x", Matching, "That of order 1."),
       special(bessel, "kve", "v, x", Narrowest, "`kv(v, x) * exp(x)`."),
       {"i0", "x", bessel("numpy_i0"), "NumPy's name for `scipy.special.i0`."},
       {"kaiser", "M, beta", bessel("kaiser"), "The Kaiser window."}}};
  return {section, {"", {{"<ops>.sinpi", "x", in("sinpi"), "", true}}}};
}

} // namespace arrjit::frontend
