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

static TargetInfo describe(const std::string &name, const std::string &triple,
                           const std::string &arch) {
  if (name == "cpu")
    return describeCPU(triple, arch);
  TargetInfo target;
  target.driver = name == "cuda" ? Driver::CUDA : Driver::OpenCL;
  target.format = name == "spirv" ? CodeFormat::SPIRV : CodeFormat::PTX;
  target.arch = arch;
  return target;
}

int main(int argc, char **argv) {
  cl::opt<std::string> input(cl::Positional, cl::init("-"));
  cl::opt<std::string> targetName("target", cl::init("cpu"),
                                  cl::desc("cpu, cuda, nvcl or spirv"));
  cl::opt<std::string> triple("triple");
  cl::opt<std::string> arch("arch");
  cl::opt<std::string> emit("emit", cl::init("asm"),
                            cl::desc("asm, llvm, code or imports"));
  cl::opt<bool> fastmath("fastmath");
  cl::list<std::string> links("link");
  cl::ParseCommandLineOptions(argc, argv);

  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  auto module = llvm::parseIRFile(input, diagnostic, context);
  if (!module) {
    diagnostic.print(argv[0], llvm::errs());
    return 1;
  }
  CodeForm form = CodeForm::Loadable;
  if (emit == "asm")
    form = CodeForm::Assembly;
  else if (emit == "llvm")
    form = CodeForm::LLVM;

  try {
    CompileOptions options{.fastmath = fastmath};
    for (const std::string &path : links)
      options.linkedCode.push_back(readLinkedCode(path).value());
    Code code = generateCode(*module, describe(targetName, triple, arch),
                             options, form);
    if (emit != "imports") {
      llvm::outs() << code.bytes;
      return 0;
    }
    for (const plan::Import &import : code.imports)
      llvm::outs() << (import.kind == plan::Import::Kind::System ? "system "
                                                                 : "external ")
                   << import.symbol << " " << import.name << "\n";
    return 0;
  } catch (const Error &error) {
    llvm::errs() << "error: " << error.message << "\n";
    return 1;
  }
}
