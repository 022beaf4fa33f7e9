// The threads that sort some rows together: all of a call's, or just this one.

#ifndef ARRJIT_RUNTIME_LIBRARY_SORT_TEAM_H
#define ARRJIT_RUNTIME_LIBRARY_SORT_TEAM_H

#include "../RoutineCall.h"

#include <algorithm>

namespace arrjit::runtime::sorting {

/// The elements that are worth a task of their own, in a simple pass.
constexpr int64_t blockLength = 1 << 15;

inline int64_t blocksIn(int64_t count) {
  return (count + blockLength - 1) / blockLength;
}

class Team {
public:
  /// What a piece of scratch memory is for.
  enum class Use : uint8_t { Zeros, NaNs, Keys, Words, SpareWords, Count };

  Team() = default;
  explicit Team(const RoutineCall &call) : call(&call) {}

  bool isAlone() const { return !call; }
  int64_t size() const { return call ? threadCount() : 1; }

  /// Calls `work(k)` for each k below `count`, in any order.
  template <typename Work> void forEach(int64_t count, Work work) const {
    if (call)
      return share(count, std::ref(work));
    for (int64_t k = 0; k < count; ++k)
      work(k);
  }
  /// Calls `work(begin, end)` for each block of `count` elements.
  template <typename Work> void forEachBlock(int64_t count, Work work) const {
    forEach(blocksIn(count), [&](int64_t block) {
      work(block * blockLength, std::min((block + 1) * blockLength, count));
    });
  }

  /// Lasts until it is asked for again. A whole team's counts toward the call's
  /// limit. A lone thread's does not, and is a few megabytes at most.
  template <typename T> T *scratch(Use use, int64_t count) {
    Memory &memory = memories[static_cast<size_t>(use)];
    if (int64_t bytes = count * sizeof(T); bytes > memory.bytes) {
      memory = {};
      if (call)
        memory.counted = call->allocate(bytes);
      else
        memory.own = std::make_unique_for_overwrite<char[]>(bytes);
      memory.bytes = bytes;
    }
    return static_cast<T *>(call ? memory.counted.start().handle
                                 : memory.own.get());
  }

private:
  struct Memory {
    Allocation counted;
    std::unique_ptr<char[]> own;
    int64_t bytes = 0;
  };

  void share(int64_t count, const std::function<void(int64_t)> &work) const {
    if (count == 0)
      return;
    call->inParallel(count, 1, [&](int64_t begin, int64_t end) {
      try {
        for (int64_t k = begin; k < end; ++k)
          work(k);
      } catch (const std::bad_alloc &) {
        call->supervisor.failForMemory();
      }
    });
  }

  const RoutineCall *call = nullptr;
  std::array<Memory, static_cast<size_t>(Use::Count)> memories;
};

} // namespace arrjit::runtime::sorting

#endif // ARRJIT_RUNTIME_LIBRARY_SORT_TEAM_H
