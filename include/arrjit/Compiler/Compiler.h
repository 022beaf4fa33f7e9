// From a parsed program or its IR to a plan. Includes no LLVM header.

#ifndef ARRJIT_COMPILER_COMPILER_H
#define ARRJIT_COMPILER_COMPILER_H

#include "arrjit/Compiler/Job.h"
#include "arrjit/Frontend/Request.h"
#include "arrjit/Plan/Plan.h"

namespace arrjit {

/// The points at which compilation can stop and show its work.
enum class Stage : uint8_t {
  Array,
  Kernel,
  Device,
  LLVM,
  /// The code of a GPU's host calls.
  HostLLVM,
  Assembly,
  /// The IR after each pass, and then the time that each took.
  Passes,
};

/// The text of a valid program at the array stage, and what callers need of it.
struct ProgramIR {
  std::string text;
  /// What errors call the text.
  std::string file;
  std::string entry;
  std::vector<std::string> parameters;
  Signature signature;
  std::optional<TargetInfo> target;

  /// Empty if the place is not in the text.
  std::string sourceLine(const SourceLocation &location) const;
};

// Each of these is a job, and throws Error. Any number of threads may call
// them, whatever the size of their stacks.

ProgramIR readIR(std::string text, std::string file);
plan::Plan compile(CompileRequest request, const Supervision &supervision);
/// Plans for one GPU, whose kernels are compiled into one module. Each lists
/// all of its imports, and the last holds its code.
std::vector<plan::Plan> compileTogether(std::vector<CompileRequest> requests,
                                        const Supervision &supervision);
std::string compileToText(CompileRequest request, Stage stage,
                          const Supervision &supervision);

} // namespace arrjit

#endif // ARRJIT_COMPILER_COMPILER_H
