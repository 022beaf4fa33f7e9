// The C interface and its C++ layer. test_install.py uses them from C99.

#include "arrjit/arrjit.hpp"

#include <cfenv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

#include <dlpack/dlpack.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace arrjit {
namespace {

using Floats = std::vector<float>;

// Tests count compilations, and leave the user's cache alone.
const int cacheIsOff = setenv("ARRJIT_CACHE_DIR", "", 1);

Function script(std::string_view text,
                const arrjit_module_options &options = {}) {
  return Module(text, options).function();
}

template <typename T = float> std::vector<T> elements(const Array &array) {
  Array host = array.toHost();
  std::vector<T> all(host.shape()[0]);
  for (int64_t i = 0; i < std::ssize(all); ++i)
    all[i] = host.at<T>({i});
  return all;
}

Floats counting(size_t count) {
  Floats numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  return numbers;
}

template <typename Body>
testing::AssertionResult fails(arrjit_status status, std::string_view cause,
                               Body body) {
  try {
    body();
  } catch (const Error &error) {
    bool named =
        std::string_view(error.what()).find(cause) != std::string::npos;
    return testing::AssertionResult(error.status() == status && named)
           << "status " << error.status() << ": " << error.what();
  }
  return testing::AssertionFailure() << "no error";
}
#define EXPECT_FAILS(status, cause, ...)                                       \
  EXPECT_TRUE(fails(ARRJIT_ERROR_##status, cause, [&] { __VA_ARGS__; }))

bool isListed(const char *variable, const std::string &target) {
  const char *list = std::getenv(variable);
  return list && std::strstr(list, target.c_str());
}

class OnTarget : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    if (std::getenv("ARRJIT_TEST_TARGETS") &&
        !isListed("ARRJIT_TEST_TARGETS", GetParam()))
      GTEST_SKIP();
    try {
      device = Device(GetParam());
    } catch (const Error &error) {
      ASSERT_FALSE(isListed("ARRJIT_REQUIRED_TARGETS", GetParam()))
          << error.what();
      GTEST_SKIP();
    }
    options.device = device.get();
  }

  Device device;
  arrjit_call_options options{};
};
INSTANTIATE_TEST_SUITE_P(All, OnTarget,
                         testing::Values("cpu", "cuda", "opencl"),
                         [](const auto &info) { return info.param; });

TEST_P(OnTarget, RunsOnHostAndDeviceArrays) {
  Function triad = script("2*a + b*c");
  Floats a = {1, 2, 3};
  Array fromHost = triad.call({a, a, 10}, options).array();
  EXPECT_EQ(fromHost.view().device, nullptr);
  EXPECT_EQ(elements(fromHost), Floats({12, 24, 36}));

  Array there = Array::copy(a, device);
  Array fromDevice = triad(there, there, 10).array();
  EXPECT_EQ(fromDevice.view().device, there.view().device);
  EXPECT_EQ(elements(fromDevice), Floats({12, 24, 36}));

  Explanation explanation = triad.explain({a, a, 10}, options);
  EXPECT_EQ(explanation.kernels, 1) << explanation.text;
  EXPECT_EQ(explanation.temporaries, 0);
}

TEST_P(OnTarget, WritesOnlyTheElementsOfAnOut) {
  Floats x = {1, 2, 3};
  Floats memory(7, -1);
  Results results =
      script("x + 1").call({x}, options, {View(&memory[5], {3}, {-8})});
  EXPECT_EQ(memory, Floats({-1, 4, -1, 3, -1, 2, -1}));
  EXPECT_EQ(arrjit_results_array(results.get(), 0), nullptr);
  EXPECT_EQ(results.value().as.array.data, &memory[5]);
}

TEST_P(OnTarget, KeepsOverlappingArgumentsOverlapping) {
  Floats x = counting(5);
  Function function = script("def f(a, b):\n  a[:] = b * 10\n  return b + 0");
  Results results =
      function.call({View(&x[1], {4}), View(x.data(), {4})}, options);
  EXPECT_EQ(x, Floats({0, 0, 10, 20, 30}));
  EXPECT_EQ(elements(results.array()), Floats({0, 0, 10, 20}));
}

TEST_P(OnTarget, CopiesAnyLayout) {
  Floats x = counting(6);
  Array transposed = Array::copy({x.data(), {3, 2}, {4, 12}}, device);
  EXPECT_EQ(transposed.view().strides[0], 4);
  EXPECT_EQ(Array::copy(transposed.view(), device).toHost().at<float>({1, 1}),
            4);

  arrjit_view reversed = transposed.view();
  int64_t stride = -8;
  reversed.offset += 20;
  reversed.rank = 1;
  reversed.strides = &stride;
  EXPECT_EQ(elements(Array::copy(reversed)), Floats({5, 3, 1}));
  EXPECT_EQ(elements(Array::copy(reversed, device)), Floats({5, 3, 1}));
  EXPECT_EQ(elements(Array::copy(Floats(), device)), Floats());
}

TEST_P(OnTarget, RunsAPlanThatWasWrittenOutAndReadBack) {
  Function original = script("x[1:] * k + x.sum()");
  Floats x = counting(1000);
  std::vector<Value> arguments = {x, 3};
  std::vector<arrjit_value> sample = lower(arguments);
  std::string plan = original.emit("plan", {.arguments = sample.data(),
                                            .argument_count = sample.size(),
                                            .device = device.get()});
  Function loaded = Module::load(plan).function();
  EXPECT_EQ(elements(loaded.call(arguments, options).array()),
            elements(original.call(arguments, options).array()));
  EXPECT_EQ(arrjit_function_compilations(loaded.get()), 0);
  EXPECT_EQ(loaded.emit("plan"), plan);
  EXPECT_FAILS(TYPE, "argument 'k' is a weak float64 scalar",
               loaded.call({x, 3.0}, options));
  EXPECT_FAILS(VALUE, "other shapes, strides",
               loaded.call({View(x.data(), {500}, {8}), 3}, options));
}

TEST_P(OnTarget, ExchangesDLPackTensors) {
  Floats x = counting(6);
  Array array = Array::copy({x.data(), {3, 2}, {4, 12}}, device);
  DLTensor tensor;
  check(arrjit_array_to_dlpack, array.get(), nullptr, &tensor);
  EXPECT_EQ(tensor.data, array.view().data);
  EXPECT_EQ(tensor.device.device_type, GetParam() == "cpu"    ? kDLCPU
                                       : GetParam() == "cuda" ? kDLCUDA
                                                              : kDLOpenCL);
  EXPECT_EQ(tensor.dtype.code, kDLFloat);
  EXPECT_EQ(tensor.strides[1], 3);

  tensor.ndim = 1;
  tensor.strides = nullptr;
  tensor.byte_offset = 8;
  int released = 0;
  arrjit_array *imported = nullptr;
  check(
      arrjit_array_from_dlpack, &tensor, 0, array.view().stream,
      [](void *count) { ++*static_cast<int *>(count); }, &released, &imported);
  EXPECT_EQ(arrjit_array_view(imported)->device, array.view().device);
  EXPECT_EQ(elements(Array(imported)), Floats({2, 3, 4}));
  EXPECT_EQ(released, 1);
}

TEST_P(OnTarget, ReusesAndReleasesLargeResults) {
  Function function = script("x + 1");
  Array x = Array::copy(counting(1 << 20), device);
  arrjit_pool_empty(device.get());
  void *first = function(x).array().view().data;
  EXPECT_EQ(arrjit_pool_bytes(device.get()), 4 << 20);
  EXPECT_EQ(function(x).array().view().data, first);
  arrjit_pool_empty(device.get());
  EXPECT_EQ(arrjit_pool_bytes(device.get()), 0);
}

TEST_P(OnTarget, ServesManyThreadsWithOneCompilation) {
  Function function = script("x * k");
  Floats x = counting(100000);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int k = 0; k < 4; ++k)
      threads.emplace_back([&, k] {
        for (int i = 0; i < 20; ++i)
          EXPECT_EQ(function.call({x, k}, options).array().at<float>({99999}),
                    99999.0F * k);
      });
  }
  EXPECT_EQ(arrjit_function_compilations(function.get()), 1);
}

TEST_P(OnTarget, WorksOrSaysWhyNotAfterFork) {
  Function function = script("x + 1");
  Floats x = counting(1 << 20);
  function.call({x}, options);
  pid_t child = fork();
  if (child == 0) {
    bool cpuWorks = function(x).array().at<float>({7}) == 8 &&
                    script("x - 1")(x).array().at<float>({7}) == 6;
    bool deviceRefuses =
        GetParam() == "cpu" || fails(ARRJIT_ERROR_UNAVAILABLE, "after fork",
                                     [&] { function.call({x}, options); });
    _exit(cpuWorks && deviceRefuses ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_P(OnTarget, IsListedAndCanBeAdopted) {
  std::vector<arrjit_device_info> all = devices();
  EXPECT_EQ(std::ranges::count(all, device.info().target,
                               &arrjit_device_info::target),
            1);
  EXPECT_FAILS(UNAVAILABLE, "", Device("cuda:99"));
  if (void *context = arrjit_device_context(device.get())) {
    EXPECT_EQ(Device::adopt(device.info().driver, context).get(), device.get());
  }
}

TEST(Devices, SayWhyOneIsAbsent) {
  // A driver is loaded once, so this needs a process that has not yet.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto open = [] {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    const arrjit_device_info *info = arrjit_device_list(1);
    bool explained = !info->available && *info->reason && *info->advice &&
                     fails(ARRJIT_ERROR_UNAVAILABLE, info->advice,
                           [] { return Device("cuda"); });
    std::exit(explained ? 0 : 1);
  };
  EXPECT_EXIT(open(), testing::ExitedWithCode(0), "");
  EXPECT_FAILS(VALUE, "unknown target 'gpu'", Device("gpu"));
  EXPECT_FAILS(VALUE, "unknown target", Device("cuda:x"));
}

constexpr const char *bessel = "j0 = extern('double j0(double)')\nj0(x) + 1";

double besselPlusOne(const arrjit_link &link) {
  std::vector<double> x = {2};
  return script(bessel, {.links = &link, .link_count = 1})(x)
      .array()
      .at<double>({0});
}

double notBessel(double x) { return 10 * x; }

TEST(Links, ComeFromALibraryOrAnAddress) {
  EXPECT_EQ(besselPlusOne({"libm.so.6"}), j0(2) + 1);
  EXPECT_EQ(besselPlusOne({nullptr, "j0", reinterpret_cast<void *>(notBessel)}),
            21);
  EXPECT_FAILS(LINK, "'j0'", besselPlusOne({"libc.so.6"}));
  EXPECT_FAILS(LINK, "no-such.so", besselPlusOne({"no-such.so"}));
  // Only a context may be null.
  EXPECT_FAILS(LINK, "j0 (null)", besselPlusOne({nullptr, "j0"}));
  EXPECT_FAILS(VALUE, "a link needs", besselPlusOne({}));
}

TEST(Modules, ListTheirEntriesAndParameters) {
  Module module("def f(x):\n  return x\n"
                "def g(x, n: static, k=2):\n  return x * n * k, n\n");
  ASSERT_EQ(module.functions().size(), 2U);
  Function g = module.function();
  EXPECT_EQ(g.name(), "g");
  EXPECT_TRUE(g.parameters()[1].is_static);
  EXPECT_TRUE(g.parameters()[2].has_default);
  EXPECT_FAILS(NAME, "'h'", module.function("h"));

  Floats x = {1, 2};
  for (int n : {3, 4, 3}) {
    Results results = g(x, n);
    EXPECT_TRUE(results.isTuple());
    EXPECT_EQ(elements(results.array()), Floats({2.0F * n, 4.0F * n}));
    EXPECT_EQ(results.value(1).kind, ARRJIT_VALUE_INT);
    EXPECT_EQ(results.value(1).as.integer, n);
  }
  EXPECT_EQ(arrjit_function_compilations(g.get()), 2);
}

TEST(Modules, ServeHostsWhoseUsersTypeFormulas) {
  arrjit_module_options options = {.expression_only = 1};
  EXPECT_EQ(script("b * e + sin(a)", options).parameters().size(), 2U);
  options.is_variable = [](void *, const char *name) -> int {
    return std::string_view(name) == "e";
  };
  Function formula = script("b * e + sin(a)", options);
  EXPECT_STREQ(formula.parameters().at(1).name, "e");
  EXPECT_FAILS(SYNTAX, "expression", script("x[0] = 1", options));
  Floats x = {1, 2};
  EXPECT_FAILS(VALUE, "stores into 'x'", script("x.fill(0)", options)(x));
  EXPECT_FAILS(VALUE, "stores into 'x'",
               script("x[0] = 0", {.protect_arguments = 1})(x));
  EXPECT_EQ(x, Floats({1, 2}));

  auto shaped = [](std::vector<int64_t> shape) {
    return View(nullptr, dtype<float>(), std::move(shape));
  };
  Results inferred = formula.infer({shaped({5, 1}), 2.0, shaped({7})});
  const arrjit_view &view = inferred.value().as.array;
  EXPECT_EQ(view.dtype, dtype<float>());
  EXPECT_EQ(std::vector(view.shape, view.shape + view.rank),
            std::vector<int64_t>({5, 7}));
  EXPECT_FAILS(MEMORY, "memory limit",
               script("zeros(n) + 1").call({1000}, {.memory_limit = 4000}));
}

TEST(Calls, StoreThroughAReshapeWhoseStridesComeLater) {
  auto ahead = [](std::string_view body) {
    Function source = script("def f(x: float32[:, :]): " + std::string(body));
    return Module::load(source.emit("plan")).function();
  };
  for (const char *body : {"x.ravel()[1] = 0", "x.reshape(-1)[1] = 0"}) {
    Function function = ahead(body);
    Floats x = {1, 2, 3, 4};
    function(View(x.data(), {2, 2}, {4, 8}));
    EXPECT_EQ(x, Floats({1, 2, 3, 4}));
    function(View(x.data(), {2, 2}));
    EXPECT_EQ(x, Floats({1, 0, 3, 4}));
  }
  EXPECT_FAILS(NOT_IMPLEMENTED, "cannot tell whether a store reaches",
               ahead("y = x * 2; y.ravel()[1] = 0; return y"));
}

TEST(Calls, ReturnViewsOnlyIfAsked) {
  constexpr std::string_view text =
      "def f(x): b = x * 2; return x, x[::-2], b[1:], b";
  Floats x = {1, 2, 3};
  Results copies = script(text)(x);
  copies.array(0).at<float>({2}) = copies.array(3).at<float>({1}) = 0;
  EXPECT_EQ(x, Floats({1, 2, 3}));
  EXPECT_EQ(elements(copies.array(1)), Floats({3, 1}));
  EXPECT_EQ(elements(copies.array(2)), Floats({4, 6}));

  Results views = script(text, {.return_views = 1})(x);
  EXPECT_EQ(views.info(0).argument, 0);
  EXPECT_FALSE(views.info(0).is_view);
  EXPECT_TRUE(views.info(1).is_view);
  EXPECT_EQ(views.value(1).as.array.data, &x[2]);
  EXPECT_EQ(views.value(1).as.array.strides[0], -8);
  EXPECT_EQ(arrjit_results_array(views.get(), 1), nullptr);
  EXPECT_EQ(views.info(2).base, 3);
  views.array(3).at<float>({1}) = 0;
  EXPECT_EQ(elements(views.array(2)), Floats({0, 6}));
}

TEST(Calls, StopInsideAnyEndlessLoop) {
  Function spin = script(R"(
@elementwise
def spin(x, steps):
    for _ in range(steps):
        while x > 0:
            x += 1
        x = sin(x)
    return x
spin(a, n)
)");
  Floats ones(100000, 1);
  const std::vector<Value> calls[] = {{Value::scalar(1.0F), 1},
                                      {ones, 1},
                                      {View(ones.data(), {9, 9}, {400, 4}), 1},
                                      {Floats(5), int64_t{1} << 62}};
  for (const std::vector<Value> &arguments : calls)
    EXPECT_FAILS(TIMEOUT, "0.02 seconds",
                 spin.call(arguments, {.timeout_seconds = 0.02}));
  EXPECT_FAILS(
      TIMEOUT, "0.02 seconds",
      script("@elementwise\ndef f(x):\n  while x > 0:\n    x += 1\n  return x")
          .call({Floats{1}}, {.timeout_seconds = 0.02}));
  EXPECT_EQ(elements(spin(Floats(2), 100000).array()), Floats(2));
}

TEST(Modules, ForgetTheLeastRecentlyUsedVariant) {
  Function function = script("def f(n: static):\n  return n");
  for (int n = 0; n <= 256; ++n)
    ASSERT_EQ(function(n).value().as.integer, n);
  function(1);
  EXPECT_EQ(arrjit_function_compilations(function.get()), 257);
  function(0);
  EXPECT_EQ(arrjit_function_compilations(function.get()), 258);
}

TEST(Calls, TakeEveryKindOfScalar) {
  Function function = script("a * b");
  EXPECT_EQ(function(3, true).value().as.integer, 3);
  EXPECT_EQ(function(3, 0.5).value().as.real, 1.5);
  EXPECT_EQ(function(std::complex(1.0, 2.0), 2).value().as.parts[1], 4);
  EXPECT_EQ(function(Value::scalar<uint8_t>(200), 2).array().at<uint8_t>(),
            144);
  EXPECT_EQ(function(Value::literal("-4"), 2).value().as.integer, -8);
}

TEST(Calls, IgnoreAndKeepTheCallersRoundingMode) {
  Function function = script("x + 1e-30");
  Floats x = {1};
  std::fesetround(FE_UPWARD);
  Array sum = function(x).array();
  volatile float one = 1;
  volatile float after = one + 1e-30F;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(elements(sum), x);
  EXPECT_GT(after, 1);
}

TEST(Errors, CarryTheirPlace) {
  Floats x(3);
  Floats y(4);
  try {
    script("def f(x, y):\n  return x + y", {.file_name = "f.arr"})(x, y);
    FAIL();
  } catch (const Error &error) {
    EXPECT_EQ(error.status(), ARRJIT_ERROR_VALUE);
    EXPECT_EQ(error.get()->line, 2U);
    EXPECT_STREQ(error.get()->source_line, "  return x + y");
    EXPECT_EQ(error.what(), "f.arr:2:12: " + std::string(error.get()->message) +
                                "\n    return x + y\n             ^");
  }
}

TEST(Errors, NameWhatWasMisused) {
  Function function = script("x + 1");
  float element = 0;
  auto call = [&](arrjit_view view) {
    arrjit_value value = {ARRJIT_VALUE_ARRAY, {view}};
    check(arrjit_call, function.get(), &value, 1, nullptr, nullptr);
  };
  int64_t extents[] = {2, -1};
  const arrjit_dtype *type = dtype<float>();
  EXPECT_FAILS(VALUE, "dtype is null", call({&element}));
  EXPECT_FAILS(VALUE, "shape is null", call({&element, 0, type, 1}));
  EXPECT_FAILS(VALUE, "data is null", call({nullptr, 0, type, 1, 0, extents}));
  EXPECT_FAILS(VALUE, "negative", call({&element, 0, type, 2, 0, extents}));
  EXPECT_FAILS(LIMIT, "rank of 33", call({&element, 0, type, 33}));
  EXPECT_FAILS(TYPE, "takes 1 argument", function(1, 2));
  EXPECT_FAILS(TYPE, "out is invalid", function.call({1}, {}, {2}));
  EXPECT_FAILS(
      VALUE, "out is read-only",
      function.call({Floats(1)}, {}, {std::span<const float>(&element, 1)}));
  EXPECT_FAILS(VALUE, "block", function.call({1}, {.block = 64}));
  EXPECT_FAILS(VALUE, "stream", function.call({1}, {.stream = &element}));
  EXPECT_FAILS(VALUE, "cannot emit 'wasm'", function.emit("wasm"));
  EXPECT_FAILS(VALUE, "invalid plan", Module::load("{}"));
  EXPECT_EQ(arrjit_call(nullptr, nullptr, 0, nullptr, nullptr, nullptr),
            ARRJIT_ERROR_VALUE);
  EXPECT_EQ(arrjit_module_create("1", 1, nullptr, nullptr, nullptr),
            ARRJIT_ERROR_VALUE);
}

TEST_P(OnTarget, SaysWhichArraysItStoresInto) {
  Floats a = {1, 2}, b = {3, 4}, out(2);
  std::vector<size_t> stored;
  options.context = &stored;
  options.before_store = [](void *context, size_t argument) {
    static_cast<std::vector<size_t> *>(context)->push_back(argument);
  };
  script("c = a + 1\nb += c\nc").call({a, b}, options, {out});
  EXPECT_EQ(stored, std::vector<size_t>({1, 2}));
}

TEST(Options, AskForAProfileThatOutlivesTheModule) {
  std::vector<float> a(1000, 1);
  Profile profile = script("b = 2\na += b").profile({a});
  EXPECT_EQ(a.back(), 3);
  ASSERT_EQ(profile->step_count, 2U);
  const arrjit_profile_step &kernel = profile->steps[0];
  EXPECT_EQ(kernel.bytes, 8000);
  ASSERT_EQ(kernel.line_count, 1U);
  EXPECT_EQ(kernel.lines[0].number, 2);
  EXPECT_STREQ(kernel.lines[0].text, "a += b");
  EXPECT_TRUE(profile->is_first_run);
}

TEST(Options, MayBeOlderOrNewer) {
  Function function = script("1 + 1");
  struct {
    arrjit_call_options known;
    int64_t added;
  } options = {};
  auto call = [&](size_t size) {
    options.known.struct_size = size;
    check(arrjit_call, function.get(), nullptr, 0, &options.known, nullptr);
  };
  EXPECT_FAILS(VALUE, "struct_size", call(0));
  EXPECT_NO_THROW(call(sizeof(options)));
  options.added = 1;
  EXPECT_FAILS(NOT_IMPLEMENTED, "newer", call(sizeof(options)));
  options.known.out_count = 99;
  EXPECT_NO_THROW(call(offsetof(arrjit_call_options, outs)));
}

TEST(Emit, NeedsNoDevice) {
  Function function = script("x * 2");
  const char *annotation = "x: float32[:, ::1]";
  arrjit_emit_options options = {.annotations = &annotation,
                                 .annotation_count = 1};
  const char *cases[][2] = {{"array", "array.program"},
                            {"kernel", "kernel."},
                            {"llvm", "define"},
                            {"asm", ".text"},
                            {"obj", "ELF"},
                            {"ptx", ".entry"},
                            {"spirv", "\x03\x02\x23\x07"},
                            {"spirv-text", "OpEntryPoint"},
                            {"manifest", R"("parameters": ["x"])"}};
  for (auto [kind, sign] : cases)
    EXPECT_NE(function.emit(kind, options).find(sign), std::string::npos)
        << kind;
  options.target = "cuda";
  EXPECT_FAILS(VALUE, "cannot emit spirv for cuda",
               function.emit("spirv", options));
}

TEST(DTypes, DescribeThemselves) {
  EXPECT_EQ(dtype("npy_uint16"), dtype<uint16_t>());
  const arrjit_dtype *record = dtype("[('id', '>i4'), ('p', 'float4', (2,))]");
  EXPECT_EQ(dtype(arrjit_dtype_text(record)), record);
  EXPECT_EQ(arrjit_dtype_size(record), 36);
  EXPECT_EQ(arrjit_dtype_lanes(record, nullptr), 0);
  EXPECT_TRUE(arrjit_dtype_is_swapped(arrjit_dtype_field(record, 0)->dtype));
  const arrjit_field &field = *arrjit_dtype_field(record, 1);
  EXPECT_EQ(field.shape[0], 2);
  EXPECT_EQ(arrjit_dtype_lanes(field.dtype, nullptr), 4);
  EXPECT_EQ(arrjit_dtype_field(record, 2), nullptr);
}

} // namespace
} // namespace arrjit
