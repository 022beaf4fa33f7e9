// Compiling on several threads, and leaving a compilation behind. The callback
// `should_stop` tells a test that one is under way.

#include "arrjit/arrjit.hpp"

#include <atomic>
#include <filesystem>
#include <functional>
#include <thread>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace arrjit {
namespace {

/// One kernel, which takes seconds to compile and no time to run.
constexpr const char *slow =
    "sum([tan(x*i + 0.5)**x for i in tuple(range(1500))])";
/// Kernels for several pieces, and a built-in that is written in the language.
constexpr const char *wide = "y = np.fft.fft(x).real\n"
                             "for f in (sqrt, abs, floor):\n"
                             "  y = f(y - y.mean()) / cumsum(y)\n"
                             "y";

std::ptrdiff_t countThreads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"),
                       {});
}

class Compiling : public testing::Test {
protected:
  void SetUp() override {
    // A sanitizer starts a thread of its own with the first.
    EXPECT_EQ(addOne(), 3);
    threadsBefore = countThreads();
  }
  /// This program, unlike the library, destroys LLVM's statics as it exits.
  void TearDown() override {
    arrjit_set_num_threads(0);
    while (countThreads() > threadsBefore)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  double addOne() {
    return Module("x + 1").function()(x).array().at<double>({0});
  }

  arrjit_status call(const Function &function, std::function<bool()> shouldStop,
                     double timeout = 0) {
    try {
      function.call({x},
                    {.timeout_seconds = timeout,
                     .should_stop = [](void *stop) -> int {
                       return (*static_cast<std::function<bool()> *>(stop))();
                     },
                     .context = &shouldStop});
      return ARRJIT_OK;
    } catch (const Error &error) {
      return error.status();
    }
  }

  std::string emit(const char *text, const char *target) {
    Value sample(x);
    arrjit_value argument = sample.get();
    return Module(text).function().emit(
        "plan",
        {.arguments = &argument, .argument_count = 1, .target = target});
  }

  std::vector<double> x = std::vector<double>(64, 2);
  std::ptrdiff_t threadsBefore = 0;
};

TEST_F(Compiling, GivesTheSameCodeOnAnyThreads) {
  const char *targets[] = {"cpu", "opencl", "cpu", "opencl"};
  std::string plans[std::size(targets)];
  arrjit_set_num_threads(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(std::size(targets));
    for (size_t k = 0; k < std::size(targets); ++k)
      threads.emplace_back([&, k] { plans[k] = emit(wide, targets[k]); });
  }
  arrjit_set_num_threads(1);
  for (size_t k : {0, 1}) {
    EXPECT_EQ(plans[k], emit(wide, targets[k]));
    EXPECT_EQ(plans[k], plans[k + 2]);
  }
}

TEST_F(Compiling, OutlivesItsModuleOnceStopped) {
  EXPECT_EQ(call(Module(slow).function(), [] { return true; }),
            ARRJIT_ERROR_CANCELLED);
  EXPECT_EQ(call(
                Module(slow).function(), [] { return false; }, 0.01),
            ARRJIT_ERROR_TIMEOUT);
  EXPECT_EQ(addOne(), 3);
}

TEST_F(Compiling, HoldsUpNoOtherCallNorAFork) {
  Function function = Module(slow).function();
  std::atomic<bool> hasStarted = false, isOver = false;
  std::jthread other([&] {
    auto shouldStop = [&] {
      hasStarted = true;
      hasStarted.notify_one();
      return isOver.load();
    };
    // It would have succeeded if any of what follows had waited for it.
    EXPECT_EQ(call(function, shouldStop), ARRJIT_ERROR_CANCELLED);
  });
  hasStarted.wait(false);
  EXPECT_EQ(addOne(), 3);
  EXPECT_EQ(call(function, [] { return true; }), ARRJIT_ERROR_CANCELLED);
  EXPECT_EQ(call(function, [] { return false; }, 0.01), ARRJIT_ERROR_TIMEOUT);
  pid_t child = fork();
  if (child == 0)
    _exit(0);
  EXPECT_EQ(waitpid(child, nullptr, 0), child);
  isOver = true;
}

TEST(IR, IsRefusedWhereTextIsNotTrusted) {
  const char *ir = R"(array.program "f" { array.host_result "<i8" ["7"] })";
  EXPECT_EQ(Module::fromIR(ir).function("f")().value().as.integer, 7);
  EXPECT_THROW(Module::fromIR(ir, {.expression_only = 1}), Error);
  EXPECT_THROW(Module::fromIR(ir, {.protect_arguments = 1}), Error);
}

} // namespace
} // namespace arrjit
