#include "LaunchBatch.h"

#include <utility>

namespace arrjit::runtime {
namespace {

/// Arrays that take turns in twos, threes or fours are then back in place, so
/// that one batch is like the next.
constexpr unsigned passesPerBatch = 12;
constexpr size_t fewestLaunches = 24;
constexpr size_t mostLaunches = 512;

} // namespace

void LaunchBatch::add(const Dispatch &dispatch) {
  words.insert(words.end(), dispatch.words.begin(), dispatch.words.end());
  pending.push_back(dispatch);
  if (pending.size() >= mostLaunches)
    flush();
}

void LaunchBatch::endPass() {
  if (++passes % passesPerBatch == 0 && pending.size() >= fewestLaunches)
    flush();
}

void LaunchBatch::flush() {
  if (pending.empty())
    return;
  std::vector<Dispatch> dispatches = std::exchange(pending, {});
  std::vector<int64_t> all = std::exchange(words, {});
  std::span rest(all);
  for (Dispatch &dispatch : dispatches) {
    dispatch.words = rest.first(dispatch.step.parameters.size());
    rest = rest.subspan(dispatch.words.size());
  }
  code.launchAll(dispatches);
}

} // namespace arrjit::runtime
