#include "arrjit/Support/DType.h"
#include "arrjit/Support/Error.h"
#include "arrjit/Support/ExprKind.h"

#include <bit>
#include <cmath>
#include <limits>

#include <gtest/gtest.h>

namespace arrjit {
namespace {

std::string refusal(const std::string &text) {
  try {
    return "accepted as " + DType::parse(text).str();
  } catch (const Error &error) {
    return error.message;
  }
}

TEST(DType, KnowsEverySpelling) {
  for (const char *name : {"uint8", "uchar", "unsigned char", "npy_uint8",
                           "npy_ubyte", "uint8_t", "cl_uchar", "|u1", "u1"})
    EXPECT_EQ(DType::parse(name), DType(ScalarKind::UInt8)) << name;
  EXPECT_EQ(DType::parse("float"), DType(ScalarKind::Float32));
  EXPECT_EQ(DType::parse("unsigned long long"), DType(ScalarKind::UInt64));
  EXPECT_EQ(DType::parse("'>c8'"), DType(ScalarKind::Complex64, true));
  EXPECT_EQ(DType::parse(">u1"), DType(ScalarKind::UInt8));
  EXPECT_FALSE(DType::fromName("float5"));
  EXPECT_FALSE(DType::fromName("4"));
  EXPECT_FALSE(DType::fromName(""));
}

TEST(DType, NumPysNamesHideOpenCLsVectors) {
  EXPECT_FALSE(DType::parse("float16").isRecord());
  DType vector = DType::parse("cl_float16");
  EXPECT_EQ(vector, DType::vector(ScalarKind::Float32, 16));
  EXPECT_EQ(vector.name(), "cl_float16");
}

TEST(DType, VectorsHavePyOpenCLsLayout) {
  EXPECT_EQ(DType::parse("float3").str(),
            "[(('x', 's0'), '<f4'), (('y', 's1'), '<f4'), (('z', 's2'), "
            "'<f4'), ('padding0', '<f4')]");
  EXPECT_EQ(DType::parse("uchar16").fields()[10].name, "s10");
}

TEST(DType, RecognisesVectorsByTheirFields) {
  DType packed = DType::parse("[('x', 'f4'), ('y', 'f4'), ('z', 'f4')]");
  EXPECT_EQ(packed.name(), "float3");
  EXPECT_EQ(packed.size(), 12);
  for (const char *text :
       {"[('y', 'f4'), ('x', 'f4')]", "[('x', 'f4'), ('y', 'i4')]",
        "[('x', 'f4')]", "[('x', 'f4'), ('', '|V4'), ('y', 'f4')]"})
    EXPECT_FALSE(DType::parse(text).vectorShape()) << text;
}

TEST(DType, TextSurvivesARoundTrip) {
  for (const char *text :
       {"<f2", ">i8", "|b1", "bfloat16", ">bfloat16", "[]",
        "[('a', '|u1'), ('', '|V7'), (('t', 'b'), [('c', '>f8', (2, 3))], "
        "(4,)), ('', '|V8')]",
        R"([('it\'s\\\x0a', '<i4'), ('é', '<i4')])",
        "{'names': ['b', 'a'], 'formats': [('<i2', (2,)), '<f4'], 'offsets': "
        "[4, 0], 'titles': [None, 't'], 'itemsize': 12}"})
    EXPECT_EQ(DType::parse(text).str(), text);
  EXPECT_EQ(DType::parse(R"([("\xe9\u20ac", "i4",),])").fields()[0].name, "é€");
}

TEST(DType, SaysWhatIsWrong) {
  const std::pair<std::string, const char *> cases[] = {
      {"<U5", "string"},
      {"|O", "Python objects"},
      {"<M8[ns]", "datetime64"},
      {"<f16", "long double"},
      {"[('a', '|V3')]", "raw bytes"},
      {"flaot", "unknown dtype 'flaot'"},
      {"[('a', 'i4'), ('a', 'i4')]", "more than once"},
      {"[('a', 'i4', (4294967296, 4294967296))]", "out of range"},
      {"[('a', 'i4'", "malformed"},
      {"[('a\\x", "malformed"},
      {"{'names': ['a'], 'formats': ['i4'], 'offsets': [1], 'itemsize': 4}",
       "outside"},
      {std::string(100000, '['), "nest"}};
  for (const auto &[text, cause] : cases)
    EXPECT_NE(refusal(text).find(cause), std::string::npos) << refusal(text);
}

TEST(Error, PointsAtTheCharacter) {
  Error error(ErrorKind::Name, "no y", {"f.arr", 3, 6});
  error.sourceLine = "\té + y";
  EXPECT_EQ(error.format(), "f.arr:3:6: no y\n  \té + y\n  \t    ^");
  EXPECT_EQ(Error(ErrorKind::Value, "plain").format(), "plain");
}

TEST(Error, ShowsPartOfALongLine) {
  Error error(ErrorKind::Syntax, "m", {"f", 1, 5001});
  error.sourceLine = std::string(5000, 'a') + "$" + std::string(5000, 'b');
  std::string text = error.format();
  EXPECT_LT(text.size(), 300U);
  EXPECT_EQ(text.find('$') - text.find('\n'),
            text.find('^') - text.rfind('\n'));
}

constexpr int64_t lowest = std::numeric_limits<int64_t>::min();

int64_t apply(ExprKind op, int64_t a, int64_t b = 0) {
  return applyOperation(op, a, b, 0);
}
int64_t bits(double value) { return std::bit_cast<int64_t>(value); }

TEST(ExprKind, IntegersFloorAndNeverTrap) {
  EXPECT_EQ(apply(ExprKind::Div, -7, 2), -4);
  EXPECT_EQ(apply(ExprKind::Div, 7, 0), 0);
  EXPECT_EQ(apply(ExprKind::Div, lowest, -1), lowest);
  EXPECT_EQ(apply(ExprKind::Shl, 1, 64), 0);
  EXPECT_EQ(apply(ExprKind::Shr, -5, -1), -1);
  EXPECT_EQ(apply(ExprKind::Pow, -2, 63), lowest);
  EXPECT_FALSE(apply(ExprKind::PowOverflows, -2, 63));
  EXPECT_TRUE(apply(ExprKind::PowOverflows, 2, 63));
  EXPECT_TRUE(apply(ExprKind::PowOverflows, 2, 1000));
}

TEST(ExprKind, MagicNumbersDivide) {
  constexpr int64_t top = (int64_t{1} << 31) - 1;
  for (int64_t d : {int64_t{1}, int64_t{2}, int64_t{7}, int64_t{641}, top})
    for (int64_t x : {int64_t{0}, d - 1, d, top - 1, top})
      EXPECT_EQ(((x * apply(ExprKind::DivMagic, d) >> 32) + x) >>
                    apply(ExprKind::DivShift, d),
                x / d);
}

TEST(ExprKind, FloatsDivideAsPythonsDo) {
  EXPECT_EQ(apply(ExprKind::FFloorDiv, bits(1.0), bits(0.1)), bits(9.0));
  EXPECT_EQ(apply(ExprKind::FFloorDiv, bits(-1.0), bits(INFINITY)), bits(-1.0));
  EXPECT_EQ(apply(ExprKind::FMod, bits(-1.0), bits(3.0)), bits(2.0));
  EXPECT_EQ(apply(ExprKind::FMod, bits(6.0), bits(-3.0)), bits(-0.0));
  EXPECT_EQ(apply(ExprKind::FToInt, bits(-1e300)), lowest);
  EXPECT_EQ(apply(ExprKind::FToInt, bits(NAN)), 0);
}

TEST(ExprKind, EveryHalfAndEveryTieRoundsRight) {
  auto valueOf = [](int half) {
    int exponent = half >> 10;
    return std::ldexp((half & 1023) + (exponent ? 1024 : 0),
                      std::max(exponent, 1) - 25);
  };
  for (int half = 0; half < 0x7C00; ++half) {
    double tie = (valueOf(half) + valueOf(half + 1)) / 2;
    ASSERT_EQ(apply(ExprKind::FToHalf, bits(-valueOf(half))), half | 0x8000);
    ASSERT_EQ(apply(ExprKind::FToHalf, bits(tie)), half + (half & 1));
    ASSERT_EQ(apply(ExprKind::FToHalf, bits(std::nextafter(tie, 1e9))),
              half + 1);
  }
}

} // namespace
} // namespace arrjit
