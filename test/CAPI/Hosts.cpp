// What an embedding host uses: typed elements, the builders, and the options
// for formulas and for the cache.

#include "arrjit/arrjit.hpp"

#include <filesystem>

#include <gtest/gtest.h>
#include <unistd.h>

namespace {

enum class Phase : int16_t { Solid, Gas };

struct Body {
  char tag;
  arrjit::float3 position;
  int32_t unlisted;
  double mass;
  Phase phase;
  std::array<int16_t, 2> cells[3];
};

struct Pair {
  Body first;
  bool isBound;
};

/// As CUDA has it, with no padding.
struct Point {
  float x, y, z;
};

} // namespace

template <>
constexpr auto arrjit::members<Body> =
    std::tuple{Member{"tag", &Body::tag}, Member{"position", &Body::position},
               Member{"mass", &Body::mass}, Member{"phase", &Body::phase},
               Member{"it's", &Body::cells}};
template <>
constexpr auto arrjit::members<Pair> =
    std::tuple{Member{"first", &Pair::first}, Member{"bound", &Pair::isBound}};
template <>
constexpr auto arrjit::members<Point> = std::tuple{
    Member{"x", &Point::x}, Member{"y", &Point::y}, Member{"z", &Point::z}};

namespace arrjit {
namespace {

namespace fs = std::filesystem;
using Pixels = std::vector<uchar4>;

Function script(std::string_view text,
                const arrjit_module_options &options = {}) {
  return Module(text, options).function();
}

template <typename Action> std::string messageOf(Action action) {
  try {
    action();
  } catch (const std::exception &error) {
    return error.what();
  }
  return "no error";
}
#define EXPECT_REFUSED(cause, ...)                                             \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, cause,                             \
                      messageOf([&] { __VA_ARGS__; }))

template <typename T> void expectNamed(const char *name) {
  EXPECT_EQ(dtype<T>(), dtype(name)) << name;
  EXPECT_EQ(arrjit_dtype_size(dtype<T>()), int64_t{sizeof(T)}) << name;
}

TEST(Typed, VectorsAreThoseOfPrograms) {
  expectNamed<char2>("char2");
  expectNamed<uchar4>("uchar4");
  expectNamed<short3>("short3");
  expectNamed<ushort16>("ushort16");
  expectNamed<int8>("cl_int8");
  expectNamed<uint16>("cl_uint16");
  expectNamed<long2>("long2");
  expectNamed<ulong3>("ulong3");
  expectNamed<float16>("cl_float16");
  expectNamed<double4>("double4");
}

TEST(Typed, PixelsGoInAndComeOut) {
  const Pixels pixels = {{1, 2, 3, 4}, {5, 6, 7, 8}};
  Pixels swapped = {{3, 2, 1, 14}, {7, 6, 5, 18}}, out(2);
  Function swap = script("p.zyxw + bias");
  Array made = swap(pixels, uchar4{0, 0, 0, 10}).array();
  EXPECT_EQ(made.toVector<uchar4>(), swapped);
  EXPECT_TRUE(std::ranges::equal(made.span<uchar4>(), swapped));
  EXPECT_EQ(made.at<uchar4>({1}), swapped[1]);
  swap.call({std::span(pixels), uchar4{0, 0, 0, 10}}, {}, {std::span(out)});
  EXPECT_EQ(out, swapped);
  EXPECT_REFUSED("read-only", script("p.x = 0")(pixels));
}

TEST(Typed, SizesAndTypesAreChecked) {
  Pixels pixels(6), few(5);
  EXPECT_EQ(script("p.T")(View(pixels, {2, 3})).array().shape()[0], 3);
  EXPECT_REFUSED("5 elements do not have the shape (2, 3)", View(few, {2, 3}));
  EXPECT_REFUSED("does not fit 'out'", script("p").call({pixels}, {}, {few}));

  Array wide = script("p * 1.5")(pixels).array();
  EXPECT_REFUSED("holds double4 (32 bytes), not uchar4 (4 bytes)",
                 wide.toVector<uchar4>());
  EXPECT_REFUSED("not float64", wide.span<double>());
  EXPECT_REFUSED("not long4", wide.at<long4>({0}));
}

TEST(Typed, AnyOrderIsCopiedButNotSpanned) {
  std::vector<int> numbers = {1, 2, 3, 4, 5, 6};
  Array turned = script("x.T + 0")(View(numbers, {2, 3})).array();
  EXPECT_EQ(turned.toVector<int>(), std::vector({1, 4, 2, 5, 3, 6}));
  EXPECT_REFUSED("C order", turned.span<int>());
  EXPECT_EQ(script("x > 4")(numbers).array().toVector<bool>(),
            std::vector({false, false, false, false, true, true}));
  EXPECT_TRUE(script("x[:0]")(numbers).array().toVector<int>().empty());
}

TEST(Typed, AStructIsARecord) {
  Body body = {'a', {1, 2, 3}, 77, 0.5, Phase::Gas, {{1, 2}, {3, 4}, {5, 6}}};
  std::vector<Pair> pairs(2, {body, true});
  script("b = p.first[1:]\n"
         "b.position.y += one.mass * b.phase + p.bound[1:]\n"
         "b.mass = b[\"it's\"][:, 2, 0] + b.tag")(pairs, body);
  EXPECT_EQ(pairs[0].first.mass, 0.5);
  EXPECT_EQ(pairs[1].first.position, (float3{1, 3.5, 3}));
  EXPECT_EQ(pairs[1].first.mass, 5 + 'a');

  std::vector<Body> out(2, Body{.unlisted = 9});
  script("p.first[::-1]").call({pairs}, {}, {out});
  EXPECT_EQ(out[0].mass, 5 + 'a');
  EXPECT_EQ(out[0].cells[1][1], 4);
  EXPECT_EQ(out[0].unlisted, 9);

  Array firsts = script("p.first")(pairs).array();
  EXPECT_EQ(firsts.toVector<Body>()[1].position.y, 3.5);
  EXPECT_REFUSED("the array holds", firsts.toVector<Pair>());
}

TEST(Typed, AStructOfLanesIsAVector) {
  std::vector<Point> points = {{1, 2, 3}, {4, 5, 6}};
  Array scaled = script("p.zyx * 2")(points).array();
  EXPECT_EQ(scaled.at<Point>({1}).x, 12);
  EXPECT_REFUSED("(12 bytes), not float3 (16 bytes)", scaled.at<float3>({1}));
}

TEST(Formulas, ResultsAreConvertedOnRequest) {
  Pixels pixels = {{10, 101, 200, 255}}, out(1);
  EXPECT_REFUSED("same_kind", script("p * 1.5").call({pixels}, {}, {out}));
  script("p * 1.5 - 20", {.convert_outs = 1}).call({pixels}, {}, {out});
  EXPECT_EQ(out[0], (uchar4{0, 131, 255, 255}));
}

TEST(Formulas, OnlyElementwiseOnRequest) {
  Pixels pixels = {{1, 2, 3, 4}};
  EXPECT_EQ(
      script("p.wzyx", {.elementwise_only = 1})(pixels).array().at<uchar4>({0}),
      (uchar4{4, 3, 2, 1}));
  EXPECT_REFUSED("a subscript",
                 script("p[::-1]", {.elementwise_only = 1})(pixels));
  EXPECT_REFUSED("IR is typed", Module::fromIR("", {.elementwise_only = 1}));
}

TEST(Builders, EveryKindGoesInAndComesOut) {
  arrjit_values *values = detail::make<arrjit_values>(arrjit_values_create);
  int32_t grid[] = {1, 2, 3, 4, 5, 6};
  {
    // All but the elements may die before the call.
    std::vector<int64_t> shape = {3, 2}, strides = {4, 12};
    arrjit_view *view =
        detail::make<arrjit_view>(arrjit_view_create, grid, dtype<int32_t>(), 2,
                                  shape.data(), strides.data(), 0);
    check(arrjit_values_add_array, values, view);
    arrjit_view_free(view);
    auto small = std::make_unique<int8_t>(3);
    check(arrjit_values_add_scalar, values, dtype<int8_t>(), small.get());
    check(arrjit_values_add_static, values, std::string("(1,)").c_str());
  }
  check(arrjit_values_add_absent, values);
  check(arrjit_values_add_bool, values, 2);
  check(arrjit_values_add_int, values, -7);
  check(arrjit_values_add_float, values, 0.25);
  check(arrjit_values_add_complex, values, 1.0, 2.0);

  Function f = script("def f(x, k, axes, d=5, b=0, i=0, r=0, z=0):\n"
                      "  return x.sum(axes) * k, b, i + d, r, z");
  Results results(detail::make<arrjit_results>(
      arrjit_call, f.get(), arrjit_values_data(values),
      arrjit_values_count(values), nullptr));
  arrjit_values_free(values);

  const arrjit_view *sums = arrjit_value_view(&results.value(0));
  ASSERT_EQ(arrjit_view_dtype(sums), dtype<int64_t>());
  ASSERT_EQ(arrjit_view_rank(sums), 1);
  ASSERT_EQ(arrjit_view_extent(sums, 0), 3);
  ASSERT_EQ(arrjit_view_stride(sums, 0), 8);
  EXPECT_EQ(static_cast<int64_t *>(arrjit_view_host_data(sums))[2], 27);
  EXPECT_EQ(arrjit_value_kind_of(&results.value(1)), ARRJIT_VALUE_BOOL);
  EXPECT_EQ(arrjit_value_integer(&results.value(1)), 1);
  EXPECT_EQ(arrjit_value_integer(&results.value(2)), -2);
  EXPECT_EQ(arrjit_value_real(&results.value(3)), 0.25);
  EXPECT_EQ(arrjit_value_real(&results.value(4)), 1);
  EXPECT_EQ(arrjit_value_imaginary(&results.value(4)), 2);
  EXPECT_EQ(arrjit_value_view(&results.value(4)), nullptr);
}

TEST(Builders, ViewsAreChecked) {
  float numbers[6] = {};
  int64_t shape[] = {2, 3};
  auto create = [&](const arrjit_dtype *type, int rank, const int64_t *axes) {
    return detail::Owned<arrjit_view, arrjit_view_free>(
        detail::make<arrjit_view>(arrjit_view_create, numbers, type, rank, axes,
                                  nullptr, 0));
  };
  auto view = create(dtype<float>(), 2, shape);
  EXPECT_EQ(arrjit_view_stride(view.get(), 0), 12);
  EXPECT_EQ(arrjit_view_extent(view.get(), 2), 0);
  arrjit_view_set_device(view.get(), nullptr, 8, nullptr);
  EXPECT_EQ(arrjit_view_host_data(view.get()), &numbers[2]);
  EXPECT_REFUSED("not 33", create(dtype<float>(), 33, shape));
  EXPECT_REFUSED("shape", create(dtype<float>(), 1, nullptr));
  EXPECT_REFUSED("dtype", create(nullptr, 1, shape));
  EXPECT_REFUSED("values", check(arrjit_values_add_int, nullptr, 1));
}

TEST(Cache, TheHostOverridesTheEnvironment) {
  fs::path folder = fs::temp_directory_path() /
                    ("arrjit-cache-test-" + std::to_string(getpid()));
  auto compilations = [] {
    std::vector<float> x(3);
    Function f = script("x + 12");
    f(x);
    return arrjit_function_compilations(f.get());
  };
  auto describe = [] {
    return detail::Owned<arrjit_cache_info, arrjit_cache_info_free>(
        detail::make<arrjit_cache_info>(arrjit_cache_describe));
  };
  std::string before = describe()->folder;

  configureCache({.folder = folder.c_str(), .disabled = 1});
  EXPECT_EQ(compilations(), 1);
  EXPECT_FALSE(fs::exists(folder));
  EXPECT_STREQ(describe()->problem, "the host has turned it off");

  configureCache({.folder = folder.c_str(), .limit = 1 << 24});
  EXPECT_EQ(compilations(), 1);
  EXPECT_EQ(compilations(), 0);
  EXPECT_EQ(describe()->limit, 1 << 24);
  EXPECT_REFUSED("negative", configureCache({.limit = -1}));
  EXPECT_REFUSED("empty", configureCache({.folder = ""}));
  EXPECT_EQ(describe()->entries, 1);

  check(arrjit_cache_configure, nullptr);
  EXPECT_EQ(describe()->folder, before);
  fs::remove_all(folder);
}

} // namespace
} // namespace arrjit
