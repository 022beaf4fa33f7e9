// From a parsed program and a signature to a plan. Includes no LLVM header.

#ifndef ARRJIT_COMPILER_COMPILER_H
#define ARRJIT_COMPILER_COMPILER_H

#include "arrjit/Plan/Plan.h"
#include "arrjit/Support/Options.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

#include <string>

namespace arrjit {

class Program;

struct CompileRequest {
  const Program *program = nullptr;
  std::string entry;
  /// With `sample`, the types of that call's arguments. Without, the types come
  /// from `annotations` and the entry's own, and this is ignored.
  Signature signature;
  SampleCall sample;
  /// Such as "x: float32[:, ::1]".
  std::vector<std::string> annotations;
  TargetInfo target;
  CompileOptions options;
  /// See the fields of these names in arrjit_module_options.
  bool protectArguments = false;
  bool returnViews = false;
  /// Whether the code is emitted, and so runs where no other variant can be
  /// compiled.
  bool isEmitted = false;
};

/// The points at which compilation can stop and show its work.
/// Passes shows the IR after each of them, with the time that it took.
/// HostLLVM shows the code of a GPU's host calls.
enum class Stage : uint8_t { Array, Kernel, LLVM, HostLLVM, Assembly, Passes };

/// Both throw Error. Any thread may call them, whatever the size of its stack.
plan::Plan compile(const CompileRequest &request);
std::string compileToText(const CompileRequest &request, Stage stage);

} // namespace arrjit

#endif // ARRJIT_COMPILER_COMPILER_H
