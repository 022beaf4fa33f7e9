// Running a plan that was compiled elsewhere, as text or inside an object file.

#ifndef ARRJIT_RUNTIME_STORED_H
#define ARRJIT_RUNTIME_STORED_H

#include "arrjit/Runtime/Executable.h"

namespace arrjit::runtime {

/// Of an entry that is already typed. They point into `names`.
std::vector<arrjit_parameter>
parametersOf(const std::vector<std::string> &names, const Signature &signature);

/// Throws unless the call has the signature of `owner`, such as "the plan".
void checkTypes(const Signature &wanted, const Call &call,
                const std::string &owner);

/// Throws an error that says why, unless the plan serves the call.
Ref<Executable> loadStored(const plan::Plan &plan, const Call &call,
                           const Loader &loader);

/// What an object file holds for each of its functions. docs/formats.md
/// specifies it, and later versions may only add to it.
struct ObjectEntry {
  static constexpr uint64_t currentVersion = 1;

  uint64_t version;
  /// Null in the file. The runtime keeps here what it has loaded.
  void *state;
  const char *plan;
  /// The plan's kernels, or a GPU plan's host kernels.
  const NativeKernel *kernels;
  /// In the order of routinesOf(). An object that calls none ends before this.
  const NativeRoutine *routines;
};

/// One parameter of an object's C function.
struct ObjectParameter {
  enum class Role : uint8_t { Argument, Result };
  Role role;
  /// Among the plan's arguments or results.
  size_t index;
  DType dtype;
  /// Nothing for a scalar.
  std::optional<unsigned> rank;

  /// All others are passed by address.
  bool isByValue() const {
    return role == Role::Argument && !rank && !dtype.isRecord() &&
           !dtype.isSwapped() && dtype.scalar() < ScalarKind::Complex64;
  }
};

/// Those that come before the call's options and its error.
std::vector<ObjectParameter> objectParameters(const plan::Plan &plan);

/// See arrjit_object_call.
void callObject(ObjectEntry &entry, void *const *parameters,
                arrjit_call_options options);

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_STORED_H
