// Where the time of one run of a plan went.

#ifndef ARRJIT_RUNTIME_TIMINGS_H
#define ARRJIT_RUNTIME_TIMINGS_H

#include <cstdint>
#include <vector>

namespace arrjit::runtime {

struct Timing {
  int64_t runs = 0;
  double seconds = 0;
  int64_t bytes = 0;
};

struct Timings {
  /// One for each of the plan's steps. Only kernels and routines are timed.
  std::vector<Timing> steps;
  /// Copies of the arguments and results, which a GPU may need.
  Timing copiesIn, copiesOut;
  /// Of the whole run.
  double seconds = 0;
  bool isFirstRun = false;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_TIMINGS_H
