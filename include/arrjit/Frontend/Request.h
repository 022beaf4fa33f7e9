// What to compile, and for what. Includes no LLVM header.

#ifndef ARRJIT_FRONTEND_REQUEST_H
#define ARRJIT_FRONTEND_REQUEST_H

#include "arrjit/Support/Options.h"
#include "arrjit/Support/Predictions.h"
#include "arrjit/Support/TargetInfo.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit {

class Binder;
class Program;
struct ProgramIR;

/// It owns all that it refers to, since a compilation may outlast its caller.
struct CompileRequest {
  /// It has one of these two. IR needs no front end.
  std::shared_ptr<const Program> program;
  std::shared_ptr<const ProgramIR> ir;
  std::string entry;
  /// Whether the entry is only a header, for the root of the call's host.
  bool isDeclared = false;
  /// With `sample`, the types of that call's arguments. Without, the types come
  /// from `annotations` and the entry's own, and this is ignored.
  Signature signature;
  /// See recordSample().
  std::optional<Bindings> sample;
  /// Such as "x: float32[:, ::1]".
  std::vector<std::string> annotations;
  TargetInfo target;
  CompileOptions options;
  /// See the fields of these names in arrjit_module_options.
  bool protectArguments = false;
  bool returnViews = false;
  bool realEigenvalues = false;
  bool convertOuts = false;
  bool elementwiseOnly = false;
  /// Whether the code is emitted, and so runs where no other variant can be
  /// compiled.
  bool isEmitted = false;
  /// Whether arrjit's runtime will run the plan, and so has the routines.
  bool libraryCalls = true;
  /// Without these, whatever may be complex is.
  std::optional<Predictions> predictions;
  /// Null if the call has no host.
  std::shared_ptr<Binder> binder;
};

} // namespace arrjit

#endif // ARRJIT_FRONTEND_REQUEST_H
