#include "arrjit/Dialect/Kernel/IR/Diagnostics.h"

#include "arrjit/Support/Checkpoint.h"

using namespace mlir;

namespace arrjit::kernel {

SourceLocation sourceLocation(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return {};
  return {place.getFilename().str(), place.getLine(), place.getColumn()};
}

static LogicalResult report(Location fallback, const Error &error) {
  const auto &[file, line, column] = error.location;
  InFlightDiagnostic diagnostic =
      emitError(line == 0 ? fallback
                          : FileLineColLoc::get(fallback.getContext(), file,
                                                line, column));
  diagnostic << error.message;
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(
      static_cast<unsigned>(error.kind));
  return diagnostic;
}

LogicalResult reportErrors(Location fallback, function_ref<void()> body) {
  try {
    body();
    return success();
  } catch (const Error &error) {
    return report(fallback, error);
  } catch (const Abandoned &) {
    // It must not unwind through MLIR. The next checkpoint throws it again.
    return failure();
  } catch (const std::bad_alloc &) {
    return report(fallback,
                  {ErrorKind::Memory, "the compiler ran out of memory"});
  } catch (const std::exception &exception) {
    return report(fallback, {ErrorKind::Internal, exception.what()});
  }
}

Error errorOf(Diagnostic &diagnostic, ErrorKind kind) {
  if (!diagnostic.getMetadata().empty())
    kind = static_cast<ErrorKind>(
        diagnostic.getMetadata().front().getAsUnsigned());
  return {kind, diagnostic.str(), sourceLocation(diagnostic.getLocation())};
}

} // namespace arrjit::kernel
