// The GPU threads that share one row, and how they pass values around.

#ifndef ARRJIT_LIB_CONVERSION_TEAM_H
#define ARRJIT_LIB_CONVERSION_TEAM_H

#include "Folds.h"

namespace arrjit::lowering {

/// An array in a group's local memory.
class LocalArray {
public:
  LocalArray(Code &code, Type element, int64_t size);
  /// `position` may be a vector.
  Value get(Value position) const;
  /// Reads `count` elements at once. They divide `position`, and fill at most
  /// 16 bytes.
  Value getRun(Value position, unsigned count) const;
  void set(Value position, Value value) const;
  Value addressOf(Value position) const;

private:
  Code &code;
  Type element, stored, arrayType;
  Value base;
};

void emitBarrier(Code &code);

/// Between a scalar and the i32s that hold its bits, lowest first.
Values splitIntoWords(Code &code, Value value);
Value joinWords(Code &code, ValueRange words, Type type);

/// `size` threads of a group, each `spacing` after the last. Every thread of
/// the group must reach each of these calls.
class Team {
public:
  Team(Function &function, Value thread, unsigned size, unsigned groupSize,
       unsigned spacing = 1)
      : code(function.code), thread(thread), span(size * spacing),
        groupSize(groupSize), spacing(spacing),
        warp(function.target.format == CodeFormat::PTX ? 32 : 1) {}

  struct Folded {
    /// For a scan, the folds of runs of the threads before this one, nearest
    /// first. They are one fold unless the combiner rounds.
    llvm::SmallVector<Values, 1> before;
    Values all;
  };
  Folded fold(const Accumulator &accumulator, Values mine, bool scans);
  /// Groups the members from left to right. They must fit in a warp of 32.
  Values foldInOrder(const Accumulator &accumulator, Values mine);

private:
  Value shuffle(Value value, Value lane);
  void joinPairs(const Accumulator &accumulator, unsigned distance, bool scans,
                 Folded &state);
  void joinThroughMemory(const Accumulator &accumulator, unsigned distance,
                         unsigned count, bool scans, Folded &state);

  Code &code;
  Value thread;
  unsigned span, groupSize, spacing;
  /// The threads that can reach one another's registers.
  unsigned warp;
};

} // namespace arrjit::lowering

#endif // ARRJIT_LIB_CONVERSION_TEAM_H
