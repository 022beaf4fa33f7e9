#include "OpenCLC/Printer.h"

#include "Builtins.h"
#include "OpenCLC/Expressions.h"
#include "arrjit/Support/Checkpoint.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace arrjit::target::opencl {
namespace {

class Printer {
public:
  Code print(const Module &module, bool allowsContraction);

private:
  std::string declare(Type *type, const std::string &name);
  std::string declareBytes(const Value &array, uint64_t size, Align alignment);
  std::string declareBytes(const GlobalVariable &variable);
  std::string jumpTo(const BasicBlock *block) {
    return "goto b" + utostr(labels.at(block)) + ";";
  }
  void line(const Twine &statement) { text += ("  " + statement + "\n").str(); }

  void printTable(const GlobalVariable &table);
  void printImport(const Function &function, const std::string &symbol);
  void printKernel(const Function &kernel);
  void printVariables(const Function &kernel);
  void printStatement(const Instruction &instruction);
  void printTerminator(const Instruction &terminator);

  Operands operands;
  DenseMap<const BasicBlock *, size_t> labels;
  std::string text;
};

bool isLocal(const GlobalVariable &variable) {
  return addressSpaceOf(variable) == "local";
}

std::string Printer::declare(Type *type, const std::string &name) {
  return operands.type(type) + (type->isPointerTy() ? "" : " ") + name;
}

std::string Printer::declareBytes(const Value &array, uint64_t size,
                                  Align alignment) {
  return formatv("{0} uchar {1}[{2}] __attribute__((aligned({3})))",
                 addressSpaceOf(array), operands(&array),
                 std::max<uint64_t>(size, 1), alignment.value());
}

std::string Printer::declareBytes(const GlobalVariable &variable) {
  const DataLayout &layout = variable.getDataLayout();
  return declareBytes(variable,
                      layout.getTypeAllocSize(variable.getValueType()),
                      layout.getPreferredAlign(&variable));
}

/// As bytes, which keeps the layout of any struct and the bits of any NaN.
void Printer::printTable(const GlobalVariable &table) {
  constexpr uint64_t bytesPerLine = 16;
  const DataLayout &layout = table.getDataLayout();
  text += "\n" + declareBytes(table) + " = {";
  for (uint64_t at :
       seq<uint64_t>(layout.getTypeAllocSize(table.getValueType()))) {
    // Padding has no value.
    const auto *byte = dyn_cast_or_null<ConstantInt>(ConstantFoldLoadFromConst(
        const_cast<Constant *>(table.getInitializer()),
        Type::getInt8Ty(table.getContext()), APInt(64, at), layout));
    text += at % bytesPerLine == 0 ? "\n  " : " ";
    text += utostr(byte ? byte->getZExtValue() : 0) + ",";
  }
  text += "\n};\n";
}

void Printer::printImport(const Function &function, const std::string &symbol) {
  // These say that C's type is signed. A wider integer's sign changes no call.
  auto typeOf = [&](Type *type, AttributeSet attributes) {
    return attributes.hasAttribute(Attribute::SExt) ? operands.signedType(type)
                                                    : operands.type(type);
  };
  AttributeList attributes = function.getAttributes();
  SmallVector<std::string> parameters;
  for (auto [k, type] : enumerate(function.getFunctionType()->params()))
    parameters.push_back(typeOf(type, attributes.getParamAttrs(k)));
  text += formatv("\n{0} {1}({2});\n",
                  typeOf(function.getReturnType(), attributes.getRetAttrs()),
                  symbol, parameters.empty() ? "void" : join(parameters, ", "));
}

/// Each phi has a second variable, which the block's predecessors set. So all
/// of a block's phis change at once.
void Printer::printVariables(const Function &kernel) {
  for (const GlobalVariable &variable : kernel.getParent()->globals())
    if (isLocal(variable) && any_of(variable.users(), [&](const User *user) {
          return cast<Instruction>(user)->getFunction() == &kernel;
        }))
      line(declareBytes(variable) + ";");
  for (const BasicBlock &block : kernel)
    for (const PHINode &phi : block.phis())
      line(declare(phi.getType(), operands(&phi) + "_next") + ";");
}

void Printer::printStatement(const Instruction &instruction) {
  if (const auto *alloca = dyn_cast<AllocaInst>(&instruction))
    return line(
        declareBytes(*alloca,
                     alloca->getAllocationSize(alloca->getDataLayout()).value(),
                     alloca->getAlign()) +
        ";");
  if (const auto *bytes = dyn_cast<MemIntrinsic>(&instruction)) {
    std::string source = operands(bytes->getArgOperand(1));
    return line(
        formatv("for (ulong i = 0; i < {0}; ++i) ({1})[i] = {2};",
                operands(bytes->getLength()), operands(bytes->getRawDest()),
                isa<MemSetInst>(bytes) ? source : "(" + source + ")[i]"));
  }
  if (instruction.getType()->isVoidTy())
    return line(expressionOf(instruction, operands) + ";");

  std::string name = operands(&instruction);
  std::string variable = declare(instruction.getType(), name);
  if (isa<PHINode>(instruction))
    return line(variable + " = " + name + "_next;");
  std::string value = expressionOf(instruction, operands);
  if (isa<InsertElementInst, InsertValueInst>(instruction))
    return line(variable + " = " + operands(instruction.getOperand(0)) + "; " +
                name + selectorOf(instruction) + " = " + value + ";");
  if (isa<AtomicCmpXchgInst>(instruction))
    return line(formatv("{0}; {1}.m0 = {2}; {1}.m1 = {1}.m0 == {3};", variable,
                        name, value, operands(instruction.getOperand(1))));
  line(variable + " = " + value + ";");
}

void Printer::printTerminator(const Instruction &terminator) {
  const BasicBlock *block = terminator.getParent();
  for (const BasicBlock *next : successors(block))
    for (const PHINode &phi : next->phis())
      line(operands(&phi) +
           "_next = " + operands(phi.getIncomingValueForBlock(block)) + ";");
  if (terminator.getNumSuccessors() == 0)
    return line("return;");
  if (const auto *choice = dyn_cast<SwitchInst>(&terminator)) {
    for (const auto &each : choice->cases())
      line("if (" + operands(choice->getCondition()) +
           " == " + operands(each.getCaseValue()) + ") " +
           jumpTo(each.getCaseSuccessor()));
    return line(jumpTo(choice->getDefaultDest()));
  }
  const auto &branch = cast<BranchInst>(terminator);
  if (branch.isUnconditional())
    return line(jumpTo(branch.getSuccessor(0)));
  line("if (" + operands(branch.getCondition()) + ") " +
       jumpTo(branch.getSuccessor(0)) + " else " +
       jumpTo(branch.getSuccessor(1)));
}

void Printer::printKernel(const Function &kernel) {
  checkpoint();
  SmallVector<std::string> parameters;
  for (const Argument &argument : kernel.args())
    parameters.push_back(declare(
        argument.getType(),
        (argument.hasNoAliasAttr() ? "restrict " : "") + operands(&argument)));
  text += formatv("\nkernel __attribute__((reqd_work_group_size({0}, 1, 1)))\n"
                  "void {1}({2}) {{\n",
                  groupSize(kernel), kernel.getName(),
                  parameters.empty() ? "void" : join(parameters, ", "));
  printVariables(kernel);

  // In this order each value is declared above its uses.
  ReversePostOrderTraversal<const Function *> blocks(&kernel);
  labels.clear();
  for (const BasicBlock *block : blocks)
    labels.try_emplace(block, labels.size());
  for (const BasicBlock *block : blocks) {
    if (!block->isEntryBlock())
      text += "b" + utostr(labels.at(block)) + ":;\n";
    for (const Instruction &instruction : drop_end(*block))
      printStatement(instruction);
    printTerminator(block->back());
  }
  text += "}\n";
}

Code Printer::print(const Module &module, bool allowsContraction) {
  Code code;
  for (const GlobalVariable &variable : module.globals())
    if (!isLocal(variable) && !variable.use_empty())
      printTable(variable);
  for (const Function &function : module) {
    StringRef name = function.getName();
    if (function.use_empty() || !name.consume_front(externPrefix))
      continue;
    code.imports.push_back(
        {plan::Import::Kind::External, importedSymbol(name), name.str()});
    printImport(function, code.imports.back().symbol);
  }
  for (const Function &function : module)
    if (function.hasFnAttribute(kernelAttribute))
      printKernel(function);

  code.bytes = "// OpenCL C 1.2, written by arrjit.\n";
  code.bytes += formatv("#pragma OPENCL FP_CONTRACT {0}\n",
                        allowsContraction ? "ON" : "OFF");
  if (operands.usesFloat64())
    code.bytes += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  if (const Function *opaque = module.getFunction(opaqueFunction);
      opaque && !opaque->use_empty())
    code.bytes += R"(
static uint opaque(uint word) {
#ifdef __NV_CL_C_VERSION
  asm("mov.b32 %0, %0;" : "+r"(word));
#endif
  return word;
}
)";
  code.bytes += "\n" + operands.typedefs() + text;
  return code;
}

} // namespace

Code printModule(const Module &module, bool allowsContraction) {
  return Printer().print(module, allowsContraction);
}

} // namespace arrjit::target::opencl
