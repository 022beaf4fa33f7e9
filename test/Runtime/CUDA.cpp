// The CUDA device, on a stand-in for the driver.

#include "Harness.h"
#include "StandInCUDA.h"

#include <algorithm>
#include <set>

namespace arrjit::runtime {
namespace {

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

/// Launches its kernel in each pass. If they `differ`, the number of the pass
/// is one more parameter.
plan::Plan looping(int64_t passes, bool differ = false) {
  plan::Plan plan = overElements(1);
  plan::ValueId pass = add(plan, ExprKind::Variable, 0);
  plan::ValueId more =
      add(plan, ExprKind::Lt, pass, add(plan, ExprKind::Constant, passes));
  plan::ValueId next =
      add(plan, ExprKind::Add, pass, add(plan, ExprKind::Constant, 1));
  auto launch = std::get<plan::Launch>(plan.steps.front());
  if (differ)
    launch.parameters.push_back({Kind::Int64, pass});
  plan.steps = {plan::Jump{more, 4}, launch, plan::Assign{{0}, {next}},
                plan::Jump{add(plan, ExprKind::Constant, 0), 0}};
  return plan;
}

TEST_F(CUDA, ReplaysTheLaunchesOfALongLoop) {
  Harness harness = load(looping(200), increment);
  harness.home = &device;
  Numbers x(3);
  harness.run(x);
  EXPECT_EQ(x, Numbers(3, 200));
  EXPECT_LT(driver.log.size(), 150U);

  int failing = 0;
  do {
    Harness fresh = load(looping(200), increment);
    fresh.home = &device;
    driver.callsUntilFailure = ++failing;
    std::string message = failure([&] { fresh.run(x); });
    EXPECT_EQ(message.ends_with("(INJECTED)"), driver.callsUntilFailure == 0);
  } while (driver.callsUntilFailure == 0);
  driver.callsUntilFailure = 0;
}

TEST_F(CUDA, KeepsGraphsBetweenCallsWithTheSameAddressesAndStream) {
  Harness harness = load(looping(241, /*differ=*/true), increment);
  harness.home = &device;
  Numbers x(3), y(3);
  auto recordedBy = [&](Numbers &array) {
    driver.log.clear();
    driver.instantiations = 0;
    harness.run(array);
    return driver.instantiations;
  };
  EXPECT_EQ(recordedBy(x), 0);
  EXPECT_EQ(recordedBy(x), 10);
  EXPECT_EQ(recordedBy(y), 0);
  EXPECT_EQ(driver.log, Log(241, "launch 1"));
  EXPECT_EQ(recordedBy(x), 0);
  EXPECT_EQ(std::ranges::count(driver.log, "graph 1"), 10);
  harness.stream = streamNumber(16);
  EXPECT_EQ(recordedBy(x), 0);
  EXPECT_EQ(driver.log, Log(241, "launch 16"));
  EXPECT_EQ(x, Numbers(3, int64_t{4} * 241));
  EXPECT_EQ(y, Numbers(3, 241));
}

TEST_F(CUDA, KeepsSomeGraphsOfALoopThatIsTooLongForAll) {
  Harness harness = load(looping(12000, /*differ=*/true), increment);
  harness.home = &device;
  Numbers x(3), y(3);
  for (int call = 0; call < 4; ++call)
    harness.run(x);
  int kept = driver.graphs;
  EXPECT_GT(kept, 0);
  EXPECT_LT(kept, 12000 / 24);
  EXPECT_EQ(driver.instantiations, kept);
  // Those that are no longer used give way.
  for (int call = 0; call < 2; ++call)
    harness.run(y);
  EXPECT_EQ(driver.graphs, kept);
  EXPECT_EQ(driver.instantiations, 2 * kept);
  EXPECT_EQ(y, Numbers(3, 24000));
}

TEST_F(CUDA, MakesTheLaunchesThatCameBeforeAnError) {
  plan::Plan plan = looping(30);
  plan.steps.emplace_back(plan::Check{add(plan, ExprKind::Constant, 0),
                                      {ErrorKind::Value, "too late"}});
  Harness harness = load(plan, increment);
  harness.home = &device;
  Numbers x(3);
  EXPECT_EQ(failure([&] { harness.run(x); }), "too late");
  EXPECT_EQ(x, Numbers(3, 30));
}

TEST_F(CUDA, ATemporaryThatGrowsDoesNotCutBatchesShort) {
  plan::Plan plan = looping(1000, /*differ=*/true);
  plan::ValueId pass =
      std::get<plan::Launch>(plan.steps[1]).parameters.back().id;
  plan.buffers.resize(2);
  plan.steps.insert(plan.steps.begin() + 1, plan::Allocate{1, pass});
  ++std::get<plan::Jump>(plan.steps.front()).to;
  Harness harness = load(plan, increment);
  harness.home = &device;
  Numbers x(3);
  for (int call = 0; call < 2; ++call) {
    driver.log.clear();
    harness.run(x);
  }
  EXPECT_LT(driver.log.size(), 100U);
  EXPECT_EQ(x, Numbers(3, 2000));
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

} // namespace
} // namespace arrjit::runtime
