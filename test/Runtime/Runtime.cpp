// The runtime alone: plans written by hand, whose kernels are C++ functions.

#include "Harness.h"

#include "arrjit/Plan/IO.h"
#include "arrjit/Runtime/Links.h"

#include <cfenv>
#include <set>
#include <thread>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace arrjit::runtime {
namespace {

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

TEST(Executable, RunsAPlanThatWasReadBack) {
  plan::Plan copy = plan::read(plan::write(sizedByData()));
  EXPECT_EQ(runSized(Harness(copy, {arange}), 2), Numbers({0, 1}));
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
