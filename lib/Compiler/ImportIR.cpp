#include "ImportIR.h"

#include "Verify/Verify.h"
#include "arrjit/Compiler/Compiler.h"
#include "arrjit/Compiler/Passes.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace arrjit {
namespace {

/// With `placeInText`, each op is where its text is, whatever its `loc` says.
OwningOpRef<ModuleOp> parse(const ProgramIR &ir, CompilerInstance &instance,
                            bool placeInText) {
  MLIRContext *context = &instance.context;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(ir.text, ir.file),
                             SMLoc());
  OwningOpRef<ModuleOp> module =
      ModuleOp::create(FileLineColLoc::get(context, ir.file, 1, 1));
  AsmParserState state;
  instance.check(
      parseAsmSourceFile(sources, module->getBody(),
                         ParserConfig(context, /*verifyAfterParse=*/false),
                         placeInText ? &state : nullptr),
      ErrorKind::Syntax);
  for (const AsmParserState::OperationDefinition &definition :
       state.getOpDefs()) {
    auto [line, column] = sources.getLineAndColumn(definition.loc.Start);
    definition.op->setLoc(FileLineColLoc::get(context, ir.file, line, column));
  }
  // The text need not have a module of its own.
  if (!llvm::hasSingleElement(*module->getBody()) ||
      !isa<ModuleOp>(module->getBody()->front()))
    return module;
  auto own = cast<ModuleOp>(module->getBody()->front());
  own->remove();
  return own;
}

array::ProgramOp programOf(ModuleOp module) {
  Operation *stray = module;
  for (Operation &op : *module.getBody()) {
    if (auto program = dyn_cast<array::ProgramOp>(op);
        program && llvm::hasSingleElement(*module.getBody()))
      return program;
    stray = &op;
    if (!isa<array::ProgramOp>(op))
      break;
  }
  throw Error(ErrorKind::Value, "the IR must be one array.program",
              kernel::sourceLocation(stray->getLoc()));
}

void verifyAndDescribe(ProgramIR &ir) {
  verifier::verifyText(ir.text, ir.file);
  std::shared_ptr<CompilerInstance> instance = CompilerInstance::borrow();
  OwningOpRef<ModuleOp> module = parse(ir, *instance, /*placeInText=*/true);
  instance->check(verify(*module), ErrorKind::Value);
  array::ProgramOp program = programOf(*module);
  PassManager passes(&instance->context);
  passes.addNestedPass<array::ProgramOp>(createVerifyArrayStage());
  passes.enableVerifier(false);
  instance->check(passes.run(*module));

  ir.entry = program.getEntry();
  if (ArrayAttr names = program.getParametersAttr())
    for (StringRef name : names.getAsValueRange<StringAttr>())
      ir.parameters.push_back(name.str());
  ir.signature = kernel::valueOrDefault(program.getSignatureAttr());
  if (program.getTargetAttr())
    ir.target = array::targetOf(program);
}

} // namespace

std::string ProgramIR::sourceLine(const SourceLocation &location) const {
  uint32_t number = 0;
  for (StringRef line : llvm::split(text, '\n'))
    if (++number == location.line && location.file == file)
      return line.rtrim('\r').str();
  return {};
}

ProgramIR readIR(std::string text, std::string file) {
  return resultOfJob(Supervision(), [&] {
    ProgramIR ir{std::move(text), std::move(file)};
    try {
      verifyAndDescribe(ir);
    } catch (Error &error) {
      error.sourceLine = ir.sourceLine(error.location);
      throw;
    }
    return ir;
  });
}

OwningOpRef<ModuleOp> importIR(const CompileRequest &request,
                               CompilerInstance &instance) {
  OwningOpRef<ModuleOp> module =
      parse(*request.ir, instance, /*placeInText=*/false);
  array::ProgramOp program = programOf(*module);
  MLIRContext *context = &instance.context;
  program.setTargetAttr(array::TargetAttr::get(context, request.target));
  if (!request.sample)
    return module;
  program.setSampleAttr(array::SampleAttr::get(context, {*request.sample}));
  ShapeEnvironment env = array::loadEnvironment(program);
  for (const Expr &guard : env.guards())
    if (env.peek(guard) == 0)
      throw Error(
          ErrorKind::Value,
          "the IR was typed for other shapes, strides, values or overlap "
          "than these arguments have: they fail its guard '" +
              guard.str() + "'");
  return module;
}

} // namespace arrjit
