// arrjit-codegen: runs a back end on a file of LLVM IR, for the lit tests.

#include "arrjit/Target/LinkedCode.h"
#include "arrjit/Target/Target.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"

using namespace arrjit;
namespace cl = llvm::cl;

namespace {

cl::opt<std::string> input(cl::Positional, cl::Required);
cl::opt<std::string> targetName("target", cl::init("cpu"),
                                cl::desc("cpu, cuda, nvcl, spirv or opencl-c"));
cl::opt<std::string> triple("triple");
cl::opt<std::string> arch("arch");
cl::opt<std::string> emit("emit", cl::init("asm"),
                          cl::desc("asm, llvm, code or imports"));
cl::opt<bool> fastmath("fastmath");
cl::list<std::string> links("link");
cl::opt<unsigned> repeat("repeat",
                         cl::desc("Compile again, and expect the same bytes"));

TargetInfo describeTarget() {
  if (targetName == "cpu")
    return describeCPU(triple, arch);
  TargetInfo target;
  target.driver = targetName == "cuda" ? Driver::CUDA : Driver::OpenCL;
  target.format = targetName == "spirv"      ? CodeFormat::SPIRV
                  : targetName == "opencl-c" ? CodeFormat::OpenCLC
                                             : CodeFormat::PTX;
  target.arch = arch;
  return target;
}

Code compile() {
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  auto module = llvm::parseIRFile(input, diagnostic, context);
  if (!module)
    throw Error(ErrorKind::Syntax, "line " +
                                       std::to_string(diagnostic.getLineNo()) +
                                       ": " + diagnostic.getMessage().str());
  CompileOptions options{.fastmath = fastmath};
  for (const std::string &path : links)
    options.linkedCode.push_back(readLinkedCode(path).value());
  CodeForm form = CodeForm::Loadable;
  if (emit == "asm")
    form = CodeForm::Assembly;
  else if (emit == "llvm")
    form = CodeForm::LLVM;
  return generateCode(*module, describeTarget(), options, form);
}

void print(const Code &code) {
  if (emit != "imports") {
    llvm::outs() << code.bytes;
    return;
  }
  for (const plan::Import &import : code.imports) {
    bool isSystem = import.kind == plan::Import::Kind::System;
    llvm::outs() << (isSystem ? "system " : "external ") << import.symbol << " "
                 << import.name << "\n";
  }
}

} // namespace

int main(int argc, char **argv) {
  cl::ParseCommandLineOptions(argc, argv);
  try {
    Code code = compile();
    for (unsigned round = 0; round < repeat; ++round)
      if (compile().bytes != code.bytes)
        throw Error(ErrorKind::Internal, "the same input gave other bytes");
    print(code);
    return 0;
  } catch (const Error &error) {
    llvm::errs() << "error: " << error.message << "\n";
    return 1;
  }
}
