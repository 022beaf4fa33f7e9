// One call's arguments and options, checked, and its results.

#ifndef ARRJIT_RUNTIME_CALL_H
#define ARRJIT_RUNTIME_CALL_H

#include "arrjit/Runtime/Array.h"
#include "arrjit/Runtime/Supervisor.h"
#include "arrjit/Support/Scratch.h"

struct arrjit_results {
  struct Item {
    arrjit_value value;
    arrjit_result_info info = {.argument = -1, .base = -1};
    /// Null for a Python scalar, and for what lies in an argument or an out.
    arrjit::Ref<arrjit::runtime::Array> array;
    /// Holds the shape and strides of the latter, and of an inferred result.
    arrjit::Ref<arrjit::runtime::Array> layout;
  };

  arrjit_results(size_t count, bool isTuple) : items(count), isTuple(isTuple) {}

  arrjit::Scratch<Item, 2> items;
  bool isTuple;
  /// See arrjit_results_object.
  void *object = nullptr;
};

namespace arrjit::runtime {

using Results = std::unique_ptr<arrjit_results>;

/// What ExprKind::Address keeps of an address.
constexpr uintptr_t addressModulus = 256;

struct Argument {
  ArgumentKind kind;
  /// Of other kinds than arrays, only the dtype (or null) and rank are set.
  View view;
  /// A scalar's value, or a static argument's text.
  std::string_view bytes;
};

class Call {
public:
  /// Refers to all that it is given. `entry` is for messages.
  Call(std::string_view entry, std::span<const arrjit_parameter> parameters,
       std::span<const arrjit_value> given, const arrjit_call_options &options);

  /// The value of a leaf that reads the arguments.
  int64_t read(ExprKind leaf, int64_t first, int64_t second) const;
  Signature signature() const;
  int32_t publicNumber(int32_t argument) const {
    return publicNumbers.empty() ? argument : publicNumbers[argument];
  }
  /// "argument 'x'", or "out 1".
  std::string describe(size_t argument) const;

  const arrjit_call_options &options;
  std::span<const arrjit_parameter> parameters;
  /// One for each parameter, and then the outs.
  Scratch<Argument, 12> arguments;
  /// What the caller numbers each of those, if some are hidden from it.
  std::span<const int32_t> publicNumbers;
  /// Equal for calls with equal signatures.
  uint64_t hash = 0;

  Device *device = nullptr;
  Stream stream = nullptr;
  /// Whether it runs on a GPU, with its arrays and results on the host.
  bool staged = false;
  Supervisor supervisor;

  /// The values that the guards of `owner` needed, kept for its run.
  struct GuardValues {
    const void *owner = nullptr;
    int64_t values[256];
  };
  mutable GuardValues guarded;

private:
  void bind(size_t index, const arrjit_value &value, int64_t *&nextStrides);
  void makeStatic(Argument &argument);
  void chooseDevice();

  Scratch<int64_t, 48> spareStrides;
  /// The text of scalars that were given for static parameters.
  std::vector<std::string> literals;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_CALL_H
