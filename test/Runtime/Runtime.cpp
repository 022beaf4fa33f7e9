// The runtime alone: plans written by hand, whose kernels are C++ functions.

#include "StandInCUDA.h"

#include "arrjit/Plan/IO.h"
#include "arrjit/Runtime/Executable.h"
#include "arrjit/Runtime/Links.h"

#include <cfenv>
#include <numeric>
#include <set>
#include <thread>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace arrjit::runtime {
namespace {

using Kind = plan::KernelParameter::Kind;
using Numbers = std::vector<int64_t>;

template <typename Body> std::string failure(Body body) {
  try {
    body();
  } catch (const Error &error) {
    return error.message;
  }
  return "no error";
}

int64_t *buffer(const int64_t *parameters, int index) {
  return reinterpret_cast<int64_t *>(parameters[index]);
}

plan::ValueId add(plan::Plan &plan, ExprKind op, int64_t a, int64_t b = 0) {
  plan.values.push_back({op, {a, b}});
  return plan.values.size() - 1;
}

/// Launches kernel 0 over the elements of `x`, a contiguous int64 array.
plan::Plan overElements(int64_t grain) {
  plan::Plan plan{.entry = "f", .parameterNames = {"x"}};
  plan.signature.arguments = {{ArgumentKind::Array, ScalarKind::Int64, 1}};
  plan::ValueId length = add(plan, ExprKind::Extent, 0, 0);
  plan::ValueId eight = add(plan, ExprKind::Constant, 8);
  plan.guards = {
      add(plan, ExprKind::Eq, add(plan, ExprKind::Stride, 0, 0), eight)};
  plan.buffers = {{.argument = 0, .written = true}};
  plan.kernels = {{.symbol = "k", .groupSize = 1}};
  plan.steps = {plan::Launch{
      0, {{Kind::Buffer, 0}}, length, add(plan, ExprKind::Constant, grain)}};
  return plan;
}

/// A loaded plan, and calls of it.
class Harness {
public:
  Harness(plan::Plan plan, std::vector<NativeKernel> kernels,
          Device &device = cpuDevice())
      : executable(
            Ref<Executable>::adopt(new Executable(std::move(plan), device))) {
    executable->load({[&](const plan::Plan &) { return NativeCode{kernels}; }});
    options.device = &device;
  }

  template <typename Body> auto withCall(Numbers &x, Body body) const {
    static constexpr arrjit_parameter parameter = {"x"};
    int64_t length = std::ssize(x);
    arrjit_value value = {ARRJIT_VALUE_ARRAY,
                          {.array = {.data = x.data(),
                                     .dtype = intern(ScalarKind::Int64),
                                     .rank = 1,
                                     .flags = flags,
                                     .shape = &length,
                                     .strides = &stride,
                                     .device = home,
                                     .stream = stream}}};
    Call call("f", {&parameter, 1}, {&value, 1}, options);
    return body(call);
  }
  Results run(Numbers &x) const {
    return withCall(x, [&](Call &call) { return executable->run(call); });
  }

  Ref<Executable> executable;
  arrjit_call_options options = {};
  int64_t stride = 8;
  uint32_t flags = 0;
  /// Where `x` is said to live.
  Device *home = nullptr;
  Stream stream = nullptr;
};

void increment(const int64_t *parameters, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i)
    ++buffer(parameters, 0)[i];
}

/// Slow enough that every thread gets a part.
void signSlowly(const int64_t *parameters, int64_t begin, int64_t end) {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  auto thread = std::hash<std::thread::id>()(std::this_thread::get_id());
  std::fill(buffer(parameters, 0) + begin, buffer(parameters, 0) + end, thread);
}

size_t threadsThatWork(int64_t units, int64_t grain) {
  Numbers x(units);
  Harness(overElements(grain), {signSlowly}).run(x);
  return std::set(x.begin(), x.end()).size();
}

class Threads : public testing::Test {
  void SetUp() override { setThreadCount(4); }
  void TearDown() override { setThreadCount(0); }
};

TEST_F(Threads, DoEachUnitOnce) {
  for (unsigned threads : {1, 2, 7})
    for (int64_t grain : {1, 3, 100})
      for (int64_t units : {0, 1, 2, 99, 100, 201, 10007}) {
        setThreadCount(threads);
        Numbers x(units);
        Harness(overElements(grain), {increment}).run(x);
        ASSERT_EQ(x, Numbers(units, 1)) << threads << " " << grain;
      }
}

TEST_F(Threads, AreUsedOnlyWhereTheyAreWorthIt) {
  EXPECT_EQ(threadsThatWork(99, 100), 1U);
  EXPECT_LE(threadsThatWork(149, 100), 2U);
  size_t used = threadsThatWork(2000, 1);
  EXPECT_GT(used, 1U);
  EXPECT_LE(used, 4U);
}

/// Returns once another thread is here too, or else after some seconds.
void meet(const int64_t *parameters, int64_t begin, int64_t) {
  auto sign = [&](int64_t unit) {
    return std::atomic_ref(buffer(parameters, 0)[unit]);
  };
  sign(begin) = 1;
  for (int tries = 0; tries < 5000 && sign(1 - begin) == 0; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  sign(begin) = sign(1 - begin) == 0 ? 1 : 2;
}

TEST_F(Threads, WakeForTwoLongUnits) {
  ASSERT_GT(threadsThatWork(2000, 1), 1U);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  Numbers x(2);
  Harness(overElements(1), {meet}).run(x);
  EXPECT_EQ(x, Numbers(2, 2));
}

TEST_F(Threads, ServeConcurrentCallers) {
  Harness harness(overElements(8), {increment});
  std::vector<Numbers> arrays(4, Numbers(1000));
  {
    std::vector<std::jthread> callers;
    callers.reserve(arrays.size());
    for (Numbers &x : arrays)
      callers.emplace_back([&] {
        for (int i = 0; i < 300; ++i)
          harness.run(x);
      });
  }
  for (const Numbers &x : arrays)
    EXPECT_EQ(x, Numbers(1000, 300));
}

TEST_F(Threads, WorkAfterFork) {
  ASSERT_GT(threadsThatWork(2000, 1), 1U);
  pid_t child = fork();
  if (child == 0)
    _exit(threadsThatWork(2000, 1) > 1 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Threads, FollowTheEnvironment) {
  setenv("ARRJIT_NUM_THREADS", "5", 1);
  setThreadCount(0);
  EXPECT_EQ(threadCount(), 5U);
  unsetenv("ARRJIT_NUM_THREADS");
  setThreadCount(0);
  EXPECT_EQ(threadCount(), usableProcessors());
}

void loopForever(const int64_t *, int64_t, int64_t) {
  auto *shouldStop = reinterpret_cast<int32_t (*)()>(
      Links({}).resolve({.name = "arrjit_should_stop"}));
  while (!shouldStop()) {
  }
}

TEST_F(Threads, StopAtTheDeadline) {
  Harness harness(overElements(1), {loopForever});
  harness.options.timeout_seconds = 0.01;
  Numbers x(100);
  EXPECT_EQ(failure([&] { harness.run(x); }),
            "the call ran past its limit of 0.01 seconds");
}

TEST_F(Threads, StopBetweenChunksWhenAsked) {
  Harness harness(overElements(1), {signSlowly});
  harness.options.should_stop = [](void *) { return 1; };
  Numbers x(1000000);
  EXPECT_EQ(failure([&] { harness.run(x); }), "the call was cancelled");
  EXPECT_EQ(x.back(), 0);
}

TEST(Executable, WarnsOnlyBeforeLongWork) {
  Harness harness(overElements(100), {increment});
  int warnings = 0;
  harness.options.context = &warnings;
  harness.options.before_blocking = [](void *n) { ++*static_cast<int *>(n); };
  Numbers x(99);
  harness.run(x);
  EXPECT_EQ(warnings, 0);
  x.resize(100000);
  harness.run(x);
  EXPECT_EQ(warnings, 1);
}

TEST(Executable, ServesOnlyWhatItsGuardsAllow) {
  Harness harness(overElements(1), {increment});
  Numbers x(4);
  auto serves = [&](Call &call) { return harness.executable->serves(call); };
  EXPECT_TRUE(harness.withCall(x, serves));
  harness.stride = 0;
  EXPECT_FALSE(harness.withCall(x, serves));
}

TEST(Executable, NeverWritesAReadOnlyArray) {
  Harness harness(overElements(1), {increment});
  harness.flags = ARRJIT_VIEW_READ_ONLY;
  Numbers x(4);
  EXPECT_EQ(failure([&] { harness.run(x); }),
            "argument 'x' is read-only, but the program stores into it");
  EXPECT_EQ(x, Numbers(4));
}

/// Returns arange(x[0]), and has a fault if that is 13 long.
plan::Plan sizedByData() {
  plan::Plan plan = overElements(1);
  plan::ValueId eight = 1;
  plan::ValueId zero = add(plan, ExprKind::Constant, 0);
  plan::ValueId count = add(plan, ExprKind::Variable, 0);
  plan.buffers.resize(3);
  plan.steps = {
      plan::Fetch{0, 0, zero},
      plan::Check{add(plan, ExprKind::Inside, count),
                  {ErrorKind::Value, "{{{}}} is negative", {count}}},
      plan::Allocate{1, add(plan, ExprKind::Mul, count, eight)},
      plan::Allocate{2, add(plan, ExprKind::Add, eight, eight), true},
      plan::Launch{0, {{Kind::Buffer, 1}, {Kind::Buffer, 2}}, count, count},
      plan::CheckFaults{2, {{ErrorKind::Index, "unlucky {value}"}}},
      plan::Release{2}};
  plan.results = {{.dtype = ScalarKind::Int64,
                   .buffer = 1,
                   .offset = zero,
                   .shape = {count},
                   .strides = {eight}}};
  plan.code = std::string("\0\xff", 2);
  return plan;
}

void arange(const int64_t *parameters, int64_t begin, int64_t end) {
  std::iota(buffer(parameters, 0) + begin, buffer(parameters, 0) + end, begin);
  if (end == 13)
    std::fill_n(buffer(parameters, 1), 2, end);
}

Numbers runSized(const Harness &harness, int64_t count) {
  Numbers x = {count};
  Results results = harness.run(x);
  const arrjit_view &view = results->items[0].array->view;
  EXPECT_EQ(reinterpret_cast<uintptr_t>(view.data) % 64, 0U);
  const auto *first = static_cast<const int64_t *>(view.data);
  return {first, first + view.shape[0]};
}

TEST(Executable, ReevaluatesAfterAFetch) {
  Harness harness(sizedByData(), {arange});
  EXPECT_EQ(runSized(harness, 3), Numbers({0, 1, 2}));
  EXPECT_EQ(failure([&] { runSized(harness, -2); }), "{-2} is negative");
  EXPECT_EQ(failure([&] { runSized(harness, 13); }), "unlucky 13");
  Numbers x = {3};
  Results inferred = harness.withCall(
      x, [&](Call &call) { return harness.executable->infer(call); });
  EXPECT_EQ(inferred->items[0].value.as.array.shape[0], -1);
}

TEST(Executable, ReportsALackOfMemory) {
  Harness harness(sizedByData(), {arange});
  EXPECT_EQ(failure([&] { runSized(harness, int64_t{1} << 50); }),
            "cannot allocate 9007199254740992 bytes on cpu");
  harness.options.memory_limit = 96;
  EXPECT_EQ(runSized(harness, 10).size(), 10U);
  EXPECT_NE(failure([&] { runSized(harness, 11); }).find("memory limit of 96"),
            std::string::npos);
}

Stream streamNumber(uintptr_t number) {
  return reinterpret_cast<Stream>(number);
}

class CUDA : public testing::Test {
protected:
  Harness load(plan::Plan plan, NativeKernel kernel) {
    size_t count = 0;
    for (const plan::Step &step : plan.steps)
      if (const auto *launch = std::get_if<plan::Launch>(&step))
        count = launch->parameters.size();
    driver.kernel = [=](void **parameters, unsigned groups) {
      Numbers words(count);
      for (size_t i = 0; i < count; ++i)
        words[i] = *static_cast<int64_t *>(parameters[i]);
      kernel(words.data(), 0, groups);
    };
    driver.parameters = count;
    driver.log.clear();
    return {std::move(plan), {}, device};
  }

  void TearDown() override {
    device.pool.empty();
    EXPECT_EQ(driver.allocations.size(), 0U);
    EXPECT_EQ(driver.modules, 0);
    EXPECT_EQ(driver.events, 0);
    EXPECT_EQ(driver.graphs, 0);
    EXPECT_EQ(driver.pushedContexts, 0);
    driver = {};
  }

  using Log = std::vector<std::string>;
  StandInCUDA &driver = standIn();
  Device &device = openDevice("cuda");
};

TEST_F(CUDA, OrdersACallWithItsArraysStreamAndDoesNotWait) {
  Harness harness = load(overElements(1), increment);
  harness.home = &device;
  harness.stream = streamNumber(16);
  Numbers x(3);
  harness.run(x);
  harness.options.stream = streamNumber(32);
  harness.run(x);
  EXPECT_EQ(x, Numbers(3, 2));
  EXPECT_EQ(driver.log, Log({"launch 16", "32 waits for 16", "launch 32",
                             "16 waits for 32"}));
}

/// Returns an array as long as `x`, and waits for nothing.
plan::Plan returningAnArray() {
  plan::Plan plan = overElements(1);
  plan::ValueId length = 0, eight = 1;
  plan.buffers.resize(2);
  plan.steps = {plan::Allocate{1, add(plan, ExprKind::Mul, length, eight)},
                plan::Launch{0, {{Kind::Buffer, 1}}, length, length}};
  plan.results = {{.dtype = ScalarKind::Int64,
                   .buffer = 1,
                   .offset = add(plan, ExprKind::Constant, 0),
                   .shape = {length},
                   .strides = {eight}}};
  return plan;
}

class CUDAResults : public CUDA {
protected:
  void SetUp() override {
    harness.emplace(load(returningAnArray(), arange));
    harness->home = &device;
    harness->stream = theirs;
  }
  void TearDown() override {
    harness.reset();
    CUDA::TearDown();
  }
  Ref<Array> run() { return harness->run(x)->items[0].array; }
  static Numbers read(const Array &array) {
    Ref<Array> copy = copyArray(array.view, cpuDevice(), nullptr);
    const auto *first = static_cast<const int64_t *>(copy->view.data);
    return {first, first + copy->view.shape[0]};
  }

  Stream theirs = streamNumber(16);
  Numbers x = Numbers(3);
  std::optional<Harness> harness;
};

TEST_F(CUDAResults, OutliveTheStreamThatTheyWereMadeOn) {
  Ref<Array> result = run();
  EXPECT_EQ(driver.log,
            Log({"16 waits for own", "launch 16", "own waits for 16"}));
  Ref<Array> copy = copyArray(result->view, device, theirs);
  driver.destroyed = {theirs};
  EXPECT_EQ(read(*result), Numbers({0, 1, 2}));
  EXPECT_EQ(read(*copy), Numbers({0, 1, 2}));
  harness->stream = result->view.stream;
  EXPECT_EQ(run()->view.stream, result->view.stream);
}

TEST_F(CUDAResults, KeepASharedStreamAlive) {
  int releases = 0;
  auto share = [&] {
    return SharedStream::create(
        theirs, [](void *count) { ++*static_cast<int *>(count); }, &releases);
  };
  Ref<SharedStream> first = share();
  Ref<Array> result = run();
  EXPECT_EQ(result->view.stream, theirs);
  EXPECT_EQ(driver.log, Log({"launch 16"}));
  first = {};
  EXPECT_EQ(releases, 0);
  share();
  EXPECT_EQ(releases, 1);
  result = {};
  EXPECT_EQ(releases, 2);
  EXPECT_NE(run()->view.stream, theirs);
}

TEST_F(CUDAResults, AreNotReusedOnANewStreamWithTheSameHandle) {
  void *memory = run()->view.data;
  EXPECT_EQ(run()->view.data, memory);
  ++driver.reuses[theirs];
  EXPECT_NE(run()->view.data, memory);
}

TEST_F(CUDAResults, ThatWereExposedAreReusedOnlyAfterEveryStream) {
  harness->stream = nullptr;
  std::set<void *> seen;
  for (int i = 0; i < 100; ++i) {
    Ref<Array> result = run();
    result->expose();
    if (!seen.insert(result->view.data).second)
      break;
  }
  EXPECT_LT(seen.size(), 100U);
  EXPECT_EQ(driver.log.end()[-2], "1 waits for all");
}

TEST_F(CUDAResults, OfAGraphAreReadAfterEveryStream) {
  driver.capturing = theirs;
  Ref<Array> result = run();
  harness->stream = result->view.stream;
  EXPECT_NE(failure([&] { run(); }).find("must be given the stream"),
            std::string::npos);
  driver.capturing = nullptr;
  driver.destroyed = {theirs};
  EXPECT_EQ(read(*result), Numbers({0, 1, 2}));
  EXPECT_EQ(driver.log,
            Log({"launch 16", "own waits for all", "synchronize own"}));
  driver.destroyGraph();
  device.resolve(nullptr);
}

TEST_F(CUDAResults, SayWhenAnErrorIsSticky) {
  for (int status : {700, 999}) {
    driver.failure = status;
    driver.callsUntilFailure = 1;
    EXPECT_EQ(failure([&] { run(); }).ends_with("the process is restarted"),
              status == 700);
  }
}

TEST_F(CUDA, ReportsTheFailureOfEachDriverCallAndRecovers) {
  auto runBothWays = [&] {
    Harness harness = load(sizedByData(), arange);
    harness.options.stream = streamNumber(32);
    EXPECT_EQ(runSized(harness, 3), Numbers({0, 1, 2}));
    harness.home = &device;
    harness.stream = streamNumber(16);
    EXPECT_EQ(runSized(harness, 2), Numbers({0, 1}));
  };
  int failing = 0;
  std::string message;
  do {
    device.pool.empty();
    driver.callsUntilFailure = ++failing;
    message = failure(runBothWays);
    EXPECT_EQ(message.ends_with("(INJECTED)"), driver.callsUntilFailure == 0)
        << failing << ": " << message;
    driver.callsUntilFailure = 0;
    runBothWays();
  } while (message != "no error");
  EXPECT_GT(failing, 20);
}

TEST_F(CUDA, ReplaysTheLaunchesOfALongLoop) {
  plan::Plan plan = overElements(1);
  plan::ValueId pass = add(plan, ExprKind::Variable, 0);
  plan::ValueId more =
      add(plan, ExprKind::Lt, pass, add(plan, ExprKind::Constant, 200));
  plan::ValueId next =
      add(plan, ExprKind::Add, pass, add(plan, ExprKind::Constant, 1));
  plan.steps = {plan::Jump{more, 4}, plan.steps.front(),
                plan::Assign{{0}, {next}},
                plan::Jump{add(plan, ExprKind::Constant, 0), 0}};
  Harness harness = load(plan, increment);
  harness.home = &device;
  Numbers x(3);
  harness.run(x);
  EXPECT_EQ(x, Numbers(3, 200));
  EXPECT_LT(driver.log.size(), 150U);

  int failing = 0;
  do {
    driver.callsUntilFailure = ++failing;
    std::string message = failure([&] { harness.run(x); });
    EXPECT_EQ(message.ends_with("(INJECTED)"), driver.callsUntilFailure == 0);
  } while (driver.callsUntilFailure == 0);
  driver.callsUntilFailure = 0;
}

TEST_F(CUDA, EmptiesItsPoolBeforeRunningOut) {
  Harness harness = load(sizedByData(), arange);
  driver.freeBytes = 10000;
  EXPECT_EQ(runSized(harness, 700).size(), 700U);
  EXPECT_EQ(runSized(harness, 1000).size(), 1000U);
  EXPECT_EQ(failure([&] { runSized(harness, 2000); }),
            "cannot allocate 16000 bytes on cuda:0");
}

TEST_F(CUDA, AGraphKeepsItsCodeAndTemporaries) {
  driver.capturing = streamNumber(16);
  Numbers x(3);
  auto capture = [&](plan::Plan plan) {
    Harness harness = load(std::move(plan), increment);
    harness.home = &device;
    harness.stream = driver.capturing;
    harness.run(x);
  };
  EXPECT_NE(failure([&] { capture(sizedByData()); }).find("cannot be captured"),
            std::string::npos);

  plan::Plan plan = overElements(1);
  plan.buffers.resize(2);
  plan.steps = {plan::Allocate{1, 1}, plan.steps.front(), plan::Release{1}};
  capture(plan);
  device.pool.empty();
  EXPECT_EQ(driver.allocations.size(), 1U);
  EXPECT_EQ(driver.modules, 1);
  driver.destroyGraph();
  // The next use of the device frees them.
  device.resolve(nullptr);
}

TEST(PlanIO, ReadsBackWhatItWrote) {
  std::string text = plan::write(sizedByData());
  plan::Plan copy = plan::read(text);
  EXPECT_EQ(plan::write(copy), text);
  EXPECT_EQ(copy.code, sizedByData().code);
  EXPECT_EQ(runSized(Harness(copy, {arange}), 2), Numbers({0, 1}));
}

TEST(PlanIO, RefusesWhatIsInconsistent) {
  const char *cases[][3] = {
      {R"("version": 1)", R"("version": 2)", "version 2"},
      {R"(["extent",0,0])", R"(["extent",0,1])", "axis"},
      {R"(["extent",0,0])", R"(["extent",1,0])", "argument"},
      {R"(["extent",0,0])", R"(["add",0,0])", "comes after"},
      {R"(["extent",0,0])", R"(["index",0])", "inside the compiler"},
      {R"("kernel":0)", R"("kernel":1)", "kernel"},
      {R"("kernel":0)", R"("kernel":-1)", "in range"},
      {R"("bytes":8})", R"("bytes":9})", "more than a word"},
      {R"("release","buffer":2)", R"("release","buffer":0)", "an argument"},
      {R"("release")", R"("explode")", "explode"},
      {R"("guards")", R"("gourds")", "guards"},
      {R"("00ff")", R"("00f")", "hexadecimal"}};
  for (auto [from, to, cause] : cases) {
    std::string text = plan::write(sizedByData());
    text.replace(text.find(from), std::string_view(from).size(), to);
    std::string message = failure([&] { plan::read(text); });
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
  std::string text = plan::write(sizedByData());
  for (size_t size = 0; size + 1 < text.size(); size += 37)
    EXPECT_TRUE(failure([&] {
                  plan::read(text.substr(0, size));
                }).starts_with("invalid plan"));
  EXPECT_EQ(failure([] { plan::read(std::string(100000, '[')); }),
            "invalid plan: it nests too deeply");
}

TEST(BufferPool, ReusesLargeBlocksWithinItsLimit) {
  constexpr int64_t size = int64_t{4} << 20;
  BufferPool pool(cpuDevice(), 1024, 2 * size);
  BufferPool::Block blocks[3];
  for (BufferPool::Block &block : blocks)
    block = pool.take(size - 100, {});
  for (const BufferPool::Block &block : blocks)
    pool.give(block);
  pool.give(pool.take(100, {}));
  EXPECT_EQ(pool.held(), 2 * size);

  BufferPool::Block onOtherStream = pool.take(size, {.id = 1});
  EXPECT_EQ(pool.held(), 2 * size);
  BufferPool::Block reused = pool.take(size, {});
  EXPECT_EQ(reused.handle, blocks[2].handle);
  pool.give(reused);
  pool.give(onOtherStream);

  failure([&] { pool.take(int64_t{1} << 55, {}); });
  EXPECT_EQ(pool.held(), 0);
}

TEST(BufferPool, KeepsTwiceTheMostThatWasAlive) {
  constexpr int64_t mebibyte = 1 << 20, largest = 40 * mebibyte;
  BufferPool pool(cpuDevice(), 1024, 100 * largest);
  for (int64_t bytes = mebibyte; bytes <= largest; bytes += mebibyte) {
    pool.give(pool.take(bytes, {}));
    EXPECT_GE(pool.held(), bytes);
    EXPECT_LE(pool.held(), 2 * bytes);
  }
  pool.empty();
}

TEST(View, KnowsWhatOverlaps) {
  int64_t memory[16];
  auto compare = [&](int start, int64_t length, int64_t stride) {
    int64_t four = 4;
    int64_t spare = 0;
    View a;
    View b;
    const arrjit_dtype *type = intern(ScalarKind::Int64);
    a.assign({memory + 4, 0, type, 1, 0, &four}, &spare);
    b.assign({memory, int64_t{8} * start, type, 1, 0, &length, &stride},
             nullptr);
    return overlap(a, b);
  };
  EXPECT_EQ(compare(0, 4, 8), Overlap::None);
  EXPECT_EQ(compare(8, 4, 8), Overlap::None);
  EXPECT_EQ(compare(8, 2, -8), Overlap::Other);
  EXPECT_EQ(compare(4, 2, 16), Overlap::SameStart);
  EXPECT_EQ(compare(5, 0, 8), Overlap::None);
  EXPECT_EQ(failure([&] { compare(0, int64_t{1} << 62, 8); }),
            "its size overflows 64 bits");
}

TEST(Links, SeeOnlyALibrarysOwnFunctions) {
  arrjit_link libm = {"libm.so.6"};
  Links links({&libm, 1});
  auto external = [&](const char *name) {
    return failure(
        [&] { links.resolve({plan::Import::Kind::External, name, name}); });
  };
  EXPECT_EQ(external("j0"), "no error");
  EXPECT_EQ(external("sin"), "no error");
  EXPECT_EQ(external("system"), "the external function 'system' is not defined "
                                "for the CPU by what is linked: libm.so.6");
  EXPECT_NE(external("signgam"), "no error");
}

TEST(DefaultFloatMode, IsUndone) {
  std::fesetround(FE_UPWARD);
  volatile double one = 1;
  volatile double sum = 0;
  {
    DefaultFloatMode mode;
    sum = one + 1e-30;
  }
  volatile double after = one + 1e-30;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(sum, 1);
  EXPECT_GT(after, 1);
}

} // namespace
} // namespace arrjit::runtime
