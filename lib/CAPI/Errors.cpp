#include "Boundary.h"

#include "arrjit/Support/Messages.h"

namespace arrjit::capi {
namespace {

struct OwnedError : arrjit_error {
  Error error;
  std::string text, calls;
};

/// For when there is no memory to make an error in.
constinit arrjit_error outOfMemory = {
    ARRJIT_ERROR_MEMORY, 0, 0, "out of memory", "", "", "out of memory", ""};

/// Each of the two groups of statuses is in the order of ErrorKind.
constexpr arrjit_status statusOf(ErrorKind kind) {
  auto number = static_cast<int>(kind);
  auto secondGroup = static_cast<int>(ErrorKind::Limit);
  return static_cast<arrjit_status>(
      number < secondGroup ? ARRJIT_ERROR_SYNTAX + number
                           : ARRJIT_ERROR_LIMIT + number - secondGroup);
}
static_assert(statusOf(ErrorKind::Assertion) == ARRJIT_ERROR_ASSERTION &&
              statusOf(ErrorKind::Timeout) == ARRJIT_ERROR_TIMEOUT);

Error currentError() {
  try {
    throw;
  } catch (const Error &error) {
    return error;
  } catch (const std::bad_alloc &) {
    throw;
  } catch (const std::exception &error) {
    return {ErrorKind::Internal, error.what()};
  } catch (...) {
    return {ErrorKind::Internal, "an unknown exception was thrown"};
  }
}

} // namespace

arrjit_status reportCurrentException(arrjit_error **error) noexcept {
  try {
    Error caught = currentError();
    arrjit_status status = statusOf(caught.kind);
    if (!error)
      return status;
    std::string calls = takeCalls(caught.message);
    auto *owned =
        new OwnedError{{},
                       caught,
                       caught.format() + (calls.empty() ? "" : "\n" + calls),
                       calls};
    const Error &kept = owned->error;
    *error = owned;
    **error = {status,
               kept.location.line,
               kept.location.column,
               kept.message.c_str(),
               kept.location.file.c_str(),
               kept.sourceLine.c_str(),
               owned->text.c_str(),
               owned->calls.c_str()};
    return status;
  } catch (const std::bad_alloc &) {
    if (error)
      *error = &outOfMemory;
    return outOfMemory.status;
  }
}

void nullArgument(const char *name) {
  throw Error(ErrorKind::Value, std::string(name) + " is null");
}

void checkOptionsSize(const void *options, size_t given, size_t known) {
  // No struct will grow to this, so a larger size was never set.
  constexpr size_t largest = 4096;
  if (given < sizeof(size_t) || given > largest || given % alignof(size_t) != 0)
    throw Error(ErrorKind::Value,
                "the options' struct_size is not set: use ARRJIT_INIT");
  for (size_t i = known; i < given; ++i)
    if (static_cast<const char *>(options)[i] != 0)
      throw Error(ErrorKind::NotImplemented,
                  "an option is set that needs a newer arrjit than " +
                      std::string(arrjit_version()));
}

} // namespace arrjit::capi

const char *arrjit_version() { return ARRJIT_VERSION; }

void arrjit_error_free(arrjit_error *error) {
  if (error != &arrjit::capi::outOfMemory)
    delete static_cast<arrjit::capi::OwnedError *>(error);
}

const char *arrjit_error_text(const arrjit_error *error) {
  return error ? error->formatted : "";
}
