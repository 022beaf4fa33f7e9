// Random expressions on values near the limits of an int64, simplified and
// compared with 128-bit arithmetic.

#include "arrjit/Symbolic/ShapeEnvironment.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <random>

namespace arrjit {
namespace {

using Wide = __int128;

constexpr int64_t least = std::numeric_limits<int64_t>::min();
constexpr int64_t greatest = std::numeric_limits<int64_t>::max();

/// An expression, its true value, and how it was written.
struct Sample {
  Expr expr;
  Wide value;
  std::string text;
};

Wide floorOf(Wide a, Wide b) {
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0));
}

/// Grows expressions from those so far, so that they share parts that cancel.
class Generator {
public:
  explicit Generator(uint64_t seed) : random(seed) {
    for (int64_t k = 0; k < 3; ++k) {
      scalars[k] = anyInteger();
      extents[k] = below(2) ? below(9) : below(int64_t{1} << (8 + below(41)));
      add(Expr::leaf(ExprKind::Scalar, k), scalars[k]);
      add(Expr::leaf(ExprKind::Extent, 0, k), extents[k]);
    }
  }

  ShapeEnvironment env() const {
    return ShapeEnvironment([this](ExprKind op, int64_t first, int64_t second) {
      return op == ExprKind::Scalar ? scalars.at(first) : extents.at(second);
    });
  }

  void add(const Expr &leaf, int64_t value) {
    pool.push_back(
        {leaf, value, "[" + leaf.str() + "=" + std::to_string(value) + "]"});
  }

  /// Gives nothing where Python would raise, or leave an int64.
  std::optional<Sample> next() {
    Sample a = operand(), b = operand();
    std::optional<Sample> made = combine(a, b);
    if (!made || made->value < least || made->value > greatest)
      return std::nullopt;
    made->text = made->text + "(" + a.text + ", " + b.text + ")";
    if (made->text.size() < 600)
      pool.push_back(*made);
    return made;
  }

  int64_t below(int64_t bound) {
    return static_cast<int64_t>(random() % static_cast<uint64_t>(bound));
  }

private:
  int64_t anyInteger() {
    switch (below(6)) {
    case 0:
      return greatest - below(5);
    case 1:
      return least + below(5);
    case 2:
      return static_cast<int64_t>(random());
    case 3:
      return (below(2) ? 1 : -1) *
             ((int64_t{1} << (30 + below(33))) + below(5));
    default:
      return below(21) - 10;
    }
  }

  Sample operand() {
    if (below(3) > 0)
      return pool[below(2) ? pool.size() - 1 - below(3)
                           : below(std::ssize(pool))];
    int64_t value = below(4) ? 1 + below(12) : anyInteger();
    return {value, value, std::to_string(value)};
  }

  std::optional<Sample> combine(const Sample &a, const Sample &b) {
    Wide x = a.value, y = b.value;
    switch (below(14)) {
    case 0:
    case 1:
      return Sample{a.expr + b.expr, x + y, "add"};
    case 2:
    case 3:
      return Sample{a.expr - b.expr, x - y, "sub"};
    case 4:
    case 5:
      return Sample{a.expr * b.expr, x * y, "mul"};
    case 6:
    case 7:
      if (y == 0)
        return std::nullopt;
      return Sample{floorDiv(a.expr, b.expr), floorOf(x, y), "div"};
    case 8:
      if (y == 0)
        return std::nullopt;
      return Sample{mod(a.expr, b.expr), x - (y * floorOf(x, y)), "mod"};
    case 9:
      return Sample{min(a.expr, b.expr), std::min(x, y), "min"};
    case 10:
      return Sample{max(a.expr, b.expr), std::max(x, y), "max"};
    case 11:
      return Sample{lt(a.expr, b.expr), x < y, "lt"};
    case 12:
      return Sample{eq(a.expr, b.expr), x == y, "eq"};
    default:
      return Sample{both(a.expr, b.expr), x & y, "and"};
    }
  }

  std::mt19937_64 random;
  std::array<int64_t, 3> scalars = {}, extents = {};
  std::vector<Sample> pool;
};

TEST(Rewrites, KeepTheValueOfWhatDoesNotOverflow) {
  for (uint64_t seed = 0; seed < 12000; ++seed) {
    Generator generator(seed);
    ShapeEnvironment env = generator.env();
    for (int step = 0; step < 25; ++step)
      if (std::optional<Sample> sample = generator.next())
        ASSERT_EQ(env.peek(sample->expr), static_cast<int64_t>(sample->value))
            << "seed " << seed << ": " << sample->text << " became "
            << sample->expr.str();
  }
}

TEST(Text, ReadsBackAsTheSameExpression) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    Generator generator(seed);
    for (int step = 0; step < 25; ++step)
      if (std::optional<Sample> sample = generator.next())
        ASSERT_EQ(Expr::parse(sample->expr.str()), sample->expr)
            << "seed " << seed << ": " << sample->expr.str() << " became "
            << Expr::parse(sample->expr.str()).value_or(0).str();
  }
}

TEST(Text, KeepsAProductThatIsNotMultipliedOut) {
  Expr size = 3;
  for (int64_t axis = 0; axis < 12; ++axis)
    size = size * (Expr::leaf(ExprKind::Extent, 0, axis) - 2);
  EXPECT_NE(size.str().find('['), std::string::npos);
  EXPECT_EQ(Expr::parse(size.str()), size);
}

TEST(Text, WritesASharedPartOnce) {
  Expr x = Expr::leaf(ExprKind::Scalar, 0);
  for (int step = 0; step < 100; ++step)
    x = Expr::get(ExprKind::FMul, {x, x});
  EXPECT_LT(x.str().size(), 20000U);
  EXPECT_EQ(Expr::parse(x.str()), x);
}

TEST(Ranges, ProveOnlyWhatHolds) {
  int decided = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Generator generator(seed);
    ShapeEnvironment env = generator.env();
    Expr extent = Expr::leaf(ExprKind::Extent, 0, 0);
    Expr counter = env.variable(0, 0);
    env.limit(counter, 0, extent);
    generator.add(counter, generator.below(1 + env.peek(extent).value_or(0)));
    generator.add(env.variable(1, 0), greatest - generator.below(3));
    for (int step = 0; step < 20; ++step) {
      std::optional<Sample> sample = generator.next();
      if (!sample || !sample->expr.hasVariables())
        continue;
      std::optional<bool> isNegative = env.decide(lt(sample->expr, 0));
      decided += isNegative.has_value();
      ASSERT_NE(isNegative, sample->value >= 0)
          << "seed " << seed << ": " << sample->text;
    }
  }
  EXPECT_GT(decided, 1000);
}

} // namespace
} // namespace arrjit
