// From a parsed program and a signature to a plan. Includes no LLVM header.

#ifndef ARRJIT_COMPILER_COMPILER_H
#define ARRJIT_COMPILER_COMPILER_H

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

/// Both throw Error. Any thread may call them, whatever the size of its stack.
plan::Plan compile(const CompileRequest &request);
std::string compileToText(const CompileRequest &request, Stage stage);

} // namespace arrjit

#endif // ARRJIT_COMPILER_COMPILER_H
