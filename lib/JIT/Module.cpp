#include "arrjit/JIT/Module.h"

#include "LinkedFiles.h"
#include "arrjit/Compiler/Compiler.h"
#include "arrjit/Frontend/Builtins/Functions.h"
#include "arrjit/Frontend/Parser/Program.h"
#include "arrjit/Runtime/Stored.h"
#include "arrjit/Target/Target.h"

#include <algorithm>

namespace arrjit::jit {

Module::Module(std::string_view text, const arrjit_module_options &given)
    : protectArguments(given.protect_arguments || given.expression_only),
      returnViews(given.return_views != 0),
      realEigenvalues(given.real_eigenvalues != 0),
      convertOuts(given.convert_outs != 0),
      elementwiseOnly(given.elementwise_only != 0),
      options{.fastmath = given.fastmath != 0,
              .defaultFloat32 = given.default_float32 != 0,
              .forcedSchedule = given.schedule ? given.schedule : ""},
      links(openLinks(given, options)) {
  ParseOptions parsing;
  if (given.file_name)
    parsing.file = given.file_name;
  file = parsing.file;
  parsing.expressionOnly = given.expression_only != 0;
  parsing.isBuiltin = [&](std::string_view name) {
    std::string head(name.substr(0, name.find('.')));
    return isBuiltinName(name) &&
           !(given.is_variable &&
             given.is_variable(given.context, head.c_str()));
  };
  program = std::make_shared<Program>(text, parsing);
  for (const ast::Function *entry : program->entries()) {
    std::vector<arrjit_parameter> parameters;
    parameters.reserve(entry->parameters.size());
    for (const ast::Parameter &parameter : entry->parameters)
      parameters.push_back(
          {parameter.name.c_str(), parameter.defaultValue != nullptr,
           parameter.isStatic, parameter.keywordOnly, parameter.stars});
    functions.emplace_back(*this, entry->name, std::move(parameters));
  }
}

Module::Module(FromHeader, std::string_view header,
               const arrjit_module_options &given)
    : Module("def " + std::string(header) + ": pass", given) {
  if (program->statements().size() != 1 || program->isScript())
    throw Error(ErrorKind::Syntax, "a header is a name and its parameters");
  isDeclared = true;
}

Module::Module(FromIR, std::string_view text,
               const arrjit_module_options &given)
    : file(given.file_name ? given.file_name : "<IR>"),
      options{.fastmath = given.fastmath != 0,
              .forcedSchedule = given.schedule ? given.schedule : ""},
      links(openLinks(given, options)) {
  if (given.expression_only || given.protect_arguments)
    throw Error(ErrorKind::Value, "IR may store anywhere, so expression_only "
                                  "and protect_arguments refuse it");
  if (given.convert_outs || given.elementwise_only)
    throw Error(ErrorKind::Value, "IR is typed already, so convert_outs and "
                                  "elementwise_only cannot apply to it");
  ir = std::make_shared<ProgramIR>(readIR(std::string(text), file));
  functions.emplace_back(*this, ir->entry,
                         runtime::parametersOf(ir->parameters, ir->signature));
}

Module::Module(plan::Plan plan, const arrjit_module_options &given)
    : links(openLinks(given, options)), storedPlan(std::move(plan)) {
  functions.emplace_back(
      *this, storedPlan->entry,
      runtime::parametersOf(storedPlan->parameterNames, storedPlan->signature));
}

Module::~Module() = default;

Function &Module::find(std::string_view name) {
  if (program)
    name = program->entry(name).name;
  for (Function &function : functions)
    if (name.empty() || function.name == name)
      return function;
  throw Error(ErrorKind::Name, std::string(ir ? "the IR" : "the plan") +
                                   " has no entry '" + std::string(name) +
                                   "', only '" + functions.front().name + "'");
}

std::string Module::sourceLine(const SourceLocation &location) const {
  if (ir)
    return ir->sourceLine(location);
  {
    auto guard = lock(Lock::Variants, this);
    if (auto found = hostLines.find({location.file, location.line});
        found != hostLines.end())
      return found->second;
  }
  return program ? program->sourceLine(location) : std::string();
}

void Module::addSource(const std::string &name, size_t line,
                       std::string_view text) {
  auto guard = lock(Lock::Variants, this);
  for (size_t start = 0; start < text.size(); ++line) {
    size_t end = std::min(text.find('\n', start), text.size());
    hostLines[{name, line}] = text.substr(start, end - start);
    start = end + 1;
  }
}

bool Module::isScript() const { return program && program->isScript(); }

void Module::checkLink(const std::string &name) const {
  for (const LinkedCode &code : options.linkedCode)
    if (std::ranges::count(code.functions, name) > 0)
      return;
  links.resolve({plan::Import::Kind::External, name, name});
}

TargetInfo targetOf(const runtime::Device &device) {
  if (device.isGPU())
    return describeGPU(device.info.target);
  TargetInfo host = describeCPU();
  host.processors = device.info.target.processors;
  return host;
}

Supervision supervisionOf(runtime::Supervisor &supervisor) {
  return Supervision(runtime::threadCount(), [&supervisor] {
    supervisor.poll();
    supervisor.throwIfStopped();
  });
}

} // namespace arrjit::jit
