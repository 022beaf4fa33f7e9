// What every function of the C interface does on the way in and out.

#ifndef ARRJIT_CAPI_BOUNDARY_H
#define ARRJIT_CAPI_BOUNDARY_H

#include "arrjit/Runtime/Platform.h"
#include "arrjit/Support/Error.h"
#include "arrjit/arrjit.h"

#include <algorithm>
#include <cstring>

namespace arrjit::capi {

/// Turns the exception that is being handled into a status and an error.
arrjit_status reportCurrentException(arrjit_error **error) noexcept;

template <typename Body>
arrjit_status guarded(arrjit_error **error, Body body) noexcept {
  runtime::DefaultFloatMode mode;
  try {
    body();
  } catch (...) {
    return reportCurrentException(error);
  }
  if (error)
    *error = nullptr;
  return ARRJIT_OK;
}

[[noreturn]] void nullArgument(const char *name);

template <typename T> T *required(T *pointer, const char *name) {
  if (!pointer)
    nullArgument(name);
  return pointer;
}

/// Throws unless a struct of `given` bytes means the same to this library,
/// whose own has `known`: all that a newer header added must be zero.
void checkOptionsSize(const void *options, size_t given, size_t known);

/// The options as this library's header declares them.
template <typename Options> Options readOptions(const Options *given) {
  if (given && given->struct_size == sizeof(Options))
    return *given;
  Options options{};
  if (given) {
    checkOptionsSize(given, given->struct_size, sizeof(Options));
    std::memcpy(&options, given, std::min(given->struct_size, sizeof(Options)));
  }
  return options;
}

} // namespace arrjit::capi

#endif // ARRJIT_CAPI_BOUNDARY_H
