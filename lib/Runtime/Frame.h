// The host values of one call of a plan.

#ifndef ARRJIT_RUNTIME_FRAME_H
#define ARRJIT_RUNTIME_FRAME_H

#include "arrjit/Runtime/Executable.h"

namespace arrjit::runtime {

class Executable::Frame {
public:
  /// Evaluates the first `count` values, with every variable at 0.
  Frame(const Executable &executable, const Call &call, size_t count);

  /// Leaves the values with the call, for the next frame to start from.
  void save() const;

  int64_t operator[](plan::ValueId id) const { return values[id]; }
  /// Evaluates again all that depends on the variable.
  void set(uint32_t variable, int64_t value);

  [[noreturn]] void raise(const plan::Message &message,
                          int64_t reported = 0) const;
  void check(const plan::Check &step) const {
    if (!values[step.condition])
      raise(step.message);
  }

  /// The type, shape and strides of array result `index`, which point into
  /// `axes`. Its offset counts from the start of its buffer.
  using Axes = std::array<int64_t, size_t{2} * ARRJIT_MAX_RANK>;
  arrjit_view layout(size_t index, Axes &axes) const;
  arrjit_value scalar(const plan::Result &result) const;

private:
  int64_t evaluate(const plan::Value &value) const;

  const Executable &executable;
  const Call &call;
  Scratch<int64_t, 512> values;
  Scratch<int64_t, 16> variables;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_FRAME_H
