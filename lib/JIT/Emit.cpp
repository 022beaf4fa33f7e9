// Compiling a function to text or code, without loading it.

#include "arrjit/Compiler/Compiler.h"
#include "arrjit/Frontend/Parser/Program.h"
#include "arrjit/JIT/Invocation.h"
#include "arrjit/Plan/IO.h"
#include "arrjit/Target/Target.h"

#include <algorithm>

namespace arrjit::jit {
namespace {

/// Of one module's entries. The last holds the code.
using Plans = std::span<const plan::Plan>;

struct Kind {
  std::string_view name;
  /// Either the compiler stops here and shows its work,
  std::optional<Stage> stage;
  /// or this makes the output from the plans.
  std::string (*write)(Plans) = nullptr;
  std::optional<CodeFormat> format;

  /// An object file or its header, which may hold several plans.
  bool isAheadOfTime() const { return !stage && !write; }
};

/// Another program can run only what is in the module.
void checkPortable(const plan::Plan &plan) {
  if (std::vector<plan::Routine> called = routinesOf(plan); !called.empty())
    throw Error(ErrorKind::NotImplemented,
                "a manifest cannot hold this plan's call of the routine '" +
                    routineName(called.front()) +
                    "', which only arrjit's runtime has: emit it from the "
                    "program's text");
  if (plan.host.kernels.empty())
    return;
  auto call = std::ranges::find(plan.host.imports, plan::Import::Kind::External,
                                &plan::Import::kind);
  std::string name =
      call == plan.host.imports.end() ? "a function" : "'" + call->name + "'";
  throw Error(ErrorKind::NotImplemented,
              "a module and its manifest cannot hold the call of " + name +
                  ", which runs on the host: link it as C or bitcode, leave it "
                  "unlinked as an import, or emit an object");
}

std::string manifestOf(Plans plans) {
  std::ranges::for_each(plans, checkPortable);
  return plan::writeManifest(plans);
}

std::string codeOf(Plans plans) {
  std::ranges::for_each(plans, checkPortable);
  if (plans.back().code.empty())
    throw Error(ErrorKind::Value,
                "there is no code to emit: the program needs no kernel");
  return plans.back().code;
}

std::string planOf(Plans plans) { return plan::write(plans.back()); }

constexpr Kind kinds[] = {
    {"array", Stage::Array},
    {"kernel", Stage::Kernel},
    {"device", Stage::Device},
    {"passes", Stage::Passes},
    {"llvm", Stage::LLVM},
    {"asm", Stage::Assembly},
    {"obj"},
    {"header"},
    {"ptx", {}, codeOf, CodeFormat::PTX},
    {"spirv", {}, codeOf, CodeFormat::SPIRV},
    {"spirv-text", Stage::Assembly, nullptr, CodeFormat::SPIRV},
    {"opencl-c", {}, codeOf, CodeFormat::OpenCLC},
    {"manifest", {}, manifestOf},
    {"plan", {}, planOf},
};

const Kind &findKind(std::string_view name) {
  const Kind *found = std::ranges::find(kinds, name, &Kind::name);
  if (found != std::end(kinds))
    return *found;
  std::string names;
  for (const Kind &kind : kinds)
    names += (names.empty() ? "" : ", ") + std::string(kind.name);
  throw Error(ErrorKind::Value, "cannot emit '" + std::string(name) +
                                    "': expected one of " + names);
}

/// Those that are public and say all their parameters' types, or else `last`.
std::vector<const Function *> typedFunctions(const Function &last) {
  std::vector<const Function *> typed;
  for (const Function &function : last.module.functions) {
    const ast::Function &definition = last.module.program->entry(function.name);
    bool isHelper = &function != &last && (function.name.starts_with('_') ||
                                           !definition.decorators.empty());
    if (!isHelper &&
        std::ranges::all_of(definition.parameters, [](const auto &parameter) {
          return parameter.annotation || parameter.defaultValue;
        }))
      typed.push_back(&function);
  }
  return typed.empty() ? std::vector{&last} : typed;
}

Driver driverFor(CodeFormat format) {
  return format == CodeFormat::Object ? Driver::CPU
         : format == CodeFormat::PTX  ? Driver::CUDA
                                      : Driver::OpenCL;
}

/// The target that the options name. `own` is that of the module's IR, if it
/// has one, and holds unless they name a device or an architecture.
TargetInfo describeTarget(const arrjit_emit_options &options, const Kind &kind,
                          const std::optional<TargetInfo> &own) {
  if (options.device)
    return targetOf(runtime::deviceOf(options.device));
  std::optional<CodeFormat> format = kind.format;
  std::optional<Driver> driver =
      options.target ? parseDriver(options.target)
      : own          ? own->driver
                     : driverFor(format.value_or(CodeFormat::Object));
  if (!driver)
    return targetOf(runtime::openDevice(options.target));
  std::string arch = options.arch ? options.arch : "",
              triple = options.triple ? options.triple : "";
  bool keepsOwn = own && own->driver == driver && arch.empty();
  if (driver == Driver::CPU)
    return keepsOwn && triple.empty() ? *own : describeCPU(triple, arch);
  if (!triple.empty() && !kind.isAheadOfTime())
    throw Error(ErrorKind::Value,
                "only the CPU target and objects take a triple");
  bool isText =
      arch.empty() ? format == CodeFormat::OpenCLC : arch == "opencl-c";
  if (driver == Driver::OpenCL && isText)
    return own && own->format == CodeFormat::OpenCLC
               ? *own
               : describeGPU(Driver::OpenCL, CodeFormat::OpenCLC);
  if (keepsOwn)
    return *own;
  bool isSPIRV =
      driver == Driver::OpenCL && format != CodeFormat::PTX && arch.empty();
  return describeGPU(*driver, isSPIRV ? CodeFormat::SPIRV : CodeFormat::PTX,
                     arch);
}

} // namespace

std::vector<const Function *>
Function::entriesToEmit(const arrjit_emit_options &options) const {
  if (!options.every_entry || !module.program)
    return {this};
  if (options.arguments || options.annotation_count > 0)
    throw Error(ErrorKind::Value, "every_entry takes its types from the "
                                  "program, and so no others");
  return typedFunctions(module.functions.back());
}

std::string Function::emit(std::string_view kindName,
                           const arrjit_emit_options &options) {
  const Kind &kind = findKind(kindName);
  if (module.storedPlan && (!kind.write || kind.format))
    throw Error(ErrorKind::Value,
                "a loaded plan can only be emitted as a plan or a manifest");
  if (module.storedPlan)
    return kind.write({&*module.storedPlan, 1});

  TargetInfo target = describeTarget(
      options, kind, module.ir ? module.ir->target : std::nullopt);
  if (kind.format && kind.format != target.format)
    throw Error(ErrorKind::Value, "cannot emit " + std::string(kind.name) +
                                      " for " +
                                      std::string(driverName(target.driver)) +
                                      ", whose code here is " +
                                      std::string(formatName(target.format)));
  arrjit_call_options callOptions{.outs = options.outs,
                                  .out_count = options.out_count,
                                  .timeout_seconds = options.timeout_seconds,
                                  .should_stop = options.should_stop,
                                  .before_blocking = options.before_blocking,
                                  .context = options.context,
                                  .host = options.host};
  runtime::Supervisor supervisor(callOptions);
  Supervision supervision = supervisionOf(supervisor);
  if (module.isDeclared && !options.arguments)
    throw Error(ErrorKind::Value, "a declared function needs a sample call");
  Invocation sample(*this, {options.arguments, options.argument_count},
                    callOptions);
  CompileRequest asked = options.arguments
                             ? sample.requestToEmit(target, !kind.stage)
                             : request(nullptr, target);
  // Whoever runs emitted code takes each result for memory of its own.
  asked.returnViews = false;
  // The stages show what a call would run.
  asked.isEmitted = !kind.stage;
  bool isPortable = kind.write == manifestOf || kind.write == codeOf;
  asked.libraryCalls = !isPortable;
  if (module.ir && options.annotation_count > 0)
    throw Error(ErrorKind::Value, "IR has its types, and takes no annotations");
  for (size_t i = 0; i < options.annotation_count; ++i) {
    if (!options.annotations || !options.annotations[i])
      throw Error(ErrorKind::Value, "an annotation is null");
    asked.annotations.emplace_back(options.annotations[i]);
  }
  if (kind.isAheadOfTime())
    return emitObject(std::move(asked), options, kind.name == "header",
                      supervision);
  if (kind.stage)
    return compileToText(std::move(asked), *kind.stage, supervision);
  std::vector<CompileRequest> requests;
  for (const Function *entry : isPortable &&target.isGPU()
                                   ? entriesToEmit(options)
                                   : std::vector<const Function *>{this})
    requests.emplace_back(asked).entry = entry->name;
  if (requests.size() > 1)
    return kind.write(compileTogether(std::move(requests), supervision));
  plan::Plan plan = compile(std::move(requests.front()), supervision);
  return kind.write({&plan, 1});
}

} // namespace arrjit::jit
