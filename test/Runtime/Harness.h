// Calls of plans whose kernels are C++ functions.

#ifndef ARRJIT_TEST_RUNTIME_HARNESS_H
#define ARRJIT_TEST_RUNTIME_HARNESS_H

#include "../Plan/Plans.h"

#include "arrjit/Runtime/Executable.h"

#include <numeric>

#include <gtest/gtest.h>

namespace arrjit::runtime {

using Numbers = std::vector<int64_t>;

inline int64_t *buffer(const int64_t *parameters, int index) {
  return reinterpret_cast<int64_t *>(parameters[index]);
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

inline void increment(const int64_t *parameters, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i)
    ++buffer(parameters, 0)[i];
}

inline void arange(const int64_t *parameters, int64_t begin, int64_t end) {
  std::iota(buffer(parameters, 0) + begin, buffer(parameters, 0) + end, begin);
  if (end == 13)
    std::fill_n(buffer(parameters, 1), 2, end);
}

inline Numbers runSized(const Harness &harness, int64_t count) {
  Numbers x = {count};
  Results results = harness.run(x);
  const arrjit_view &view = results->items[0].array->view;
  EXPECT_EQ(reinterpret_cast<uintptr_t>(view.data) % 64, 0U);
  const auto *first = static_cast<const int64_t *>(view.data);
  return {first, first + view.shape[0]};
}

} // namespace arrjit::runtime

#endif // ARRJIT_TEST_RUNTIME_HARNESS_H
