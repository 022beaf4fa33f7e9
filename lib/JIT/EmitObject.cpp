// Compiling functions ahead of time, to an object file and its header.

#include "Header.h"

#include "arrjit/Compiler/Compiler.h"
#include "arrjit/JIT/Module.h"
#include "arrjit/Plan/IO.h"
#include "arrjit/Runtime/Library.h"
#include "arrjit/Runtime/Stored.h"
#include "arrjit/Target/Target.h"

namespace arrjit::jit {
namespace {

ObjectFunction describe(std::string symbol, plan::Plan plan) {
  if (plan.target.isGPU() && !plan.imports.empty())
    throw Error(ErrorKind::Link, "the external function '" +
                                     plan.imports.front().name +
                                     "' has no definition for a GPU");
  ObjectFunction function{std::move(symbol)};
  for (const auto &parameter : runtime::objectParameters(plan))
    function.parameters.push_back(parameter.isByValue()
                                      ? std::optional(parameter.dtype.scalar())
                                      : std::nullopt);
  // The object holds the CPU's kernels as its own code.
  bool isGPU = plan.target.isGPU();
  function.kernels = isGPU ? plan.host.kernels : plan.kernels;
  function.imports = isGPU ? plan.host.imports : plan.imports;
  for (plan::Routine routine : plan::routinesOf(plan))
    function.routines.push_back(runtime::routineSymbol(routine));
  (isGPU ? plan.host.code : plan.code).clear();
  function.planText = plan::write(plan);
  function.plan = std::move(plan);
  return function;
}

} // namespace

std::string Function::emitObject(CompileRequest asked,
                                 const arrjit_emit_options &options,
                                 bool isHeader,
                                 const Supervision &supervision) const {
  TargetInfo host = asked.target;
  if (host.isGPU()) {
    asked.target.triple = options.triple ? options.triple : "";
    host = describeCPU(asked.target.triple, baselineCPU(asked.target.triple));
  } else if (host.triple.empty() && host.arch.empty()) {
    host = asked.target = describeCPU({}, portableHostCPU());
  }
  // The system's linker will define what nothing else does.
  asked.options.linksNativeCode = true;

  std::vector<ObjectFunction> functions;
  for (const Function *entry : entriesToEmit(options)) {
    asked.entry = entry->name;
    ObjectFunction &function = functions.emplace_back(
        describe((options.prefix ? options.prefix : "") + entry->name,
                 compile(asked, supervision)));
    if (isHeader || function.kernels.empty())
      continue;
    function.code = compileToText(
        asked, asked.target.isGPU() ? Stage::HostLLVM : Stage::LLVM,
        supervision);
  }
  checkSymbols(functions);
  if (isHeader)
    return writeHeader(functions);
  return resultOfJob(supervision, [functions = std::move(functions), host] {
    return writeObjectFile(functions, runtime::ObjectEntry::currentVersion,
                           host);
  });
}

} // namespace arrjit::jit
