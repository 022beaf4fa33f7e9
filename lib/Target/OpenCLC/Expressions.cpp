#include "OpenCLC/Expressions.h"

#include "Backend.h"
#include "Builtins.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace arrjit::target::opencl {
namespace {

/// The lowering's number for a barrier that also orders global memory. The
/// values of OpenCL C's flags are each driver's own.
constexpr uint64_t globalMemoryFence = 2;

[[noreturn]] void unexpected(const Instruction &instruction) {
  throw Error(ErrorKind::Internal,
              "OpenCL C has no form for '" + toString(instruction) + "'");
}

StringRef symbolOf(const BinaryOperator &operation) {
  switch (operation.getOpcode()) {
  case Instruction::Add:
  case Instruction::FAdd:
    return "+";
  case Instruction::Sub:
  case Instruction::FSub:
    return "-";
  case Instruction::Mul:
  case Instruction::FMul:
    return "*";
  case Instruction::UDiv:
  case Instruction::SDiv:
  case Instruction::FDiv:
    return "/";
  case Instruction::URem:
  case Instruction::SRem:
    return "%";
  case Instruction::Shl:
    return "<<";
  case Instruction::LShr:
  case Instruction::AShr:
    return ">>";
  case Instruction::And:
    return "&";
  case Instruction::Or:
    return "|";
  case Instruction::Xor:
    return "^";
  default:
    unexpected(operation);
  }
}

/// Of a predicate on unsigned integers or ordered floats.
StringRef symbolOf(CmpInst::Predicate predicate) {
  switch (predicate) {
  case CmpInst::ICMP_EQ:
  case CmpInst::FCMP_OEQ:
    return "==";
  case CmpInst::ICMP_ULT:
  case CmpInst::FCMP_OLT:
    return "<";
  case CmpInst::ICMP_ULE:
  case CmpInst::FCMP_OLE:
    return "<=";
  case CmpInst::ICMP_UGT:
  case CmpInst::FCMP_OGT:
    return ">";
  case CmpInst::ICMP_UGE:
  case CmpInst::FCMP_OGE:
    return ">=";
  default:
    return "!=";
  }
}

std::string compareFloats(CmpInst::Predicate predicate, const std::string &a,
                          const std::string &b) {
  if (predicate == CmpInst::FCMP_FALSE)
    return "false";
  if (predicate == CmpInst::FCMP_ORD)
    return formatv("{0} == {0} && {1} == {1}", a, b);
  if (predicate == CmpInst::FCMP_ONE)
    return formatv("{0} < {1} || {0} > {1}", a, b);
  if (CmpInst::isOrdered(predicate))
    return formatv("{0} {1} {2}", a, symbolOf(predicate), b);
  return "!(" + compareFloats(CmpInst::getInversePredicate(predicate), a, b) +
         ")";
}

class Expression {
public:
  Expression(const Instruction &instruction, Operands &operands)
      : instruction(instruction), operands(operands) {}

  std::string write();

private:
  std::string operand(unsigned k, bool isSigned = false) {
    const Value *value = instruction.getOperand(k);
    return isSigned ? operands.asSigned(value) : operands(value);
  }
  std::string promoted(unsigned k) {
    return operands.promoted(instruction.getOperand(k));
  }
  std::string type() { return operands.type(instruction.getType()); }

  std::string binary(const BinaryOperator &operation);
  std::string conversion();
  std::string comparison(const CmpInst &test);
  std::string call(const Twine &function, bool isSigned = false);
  std::string builtin(StringRef mangled);
  std::string intrinsic(const IntrinsicInst &call);
  std::string atomic(StringRef function, bool isSigned);

  const Instruction &instruction;
  Operands &operands;
};

/// The lowering has already guarded shift counts and divisors, as LLVM asks.
std::string Expression::binary(const BinaryOperator &operation) {
  std::string symbol = (" " + symbolOf(operation) + " ").str();
  if (operation.getType()->isFloatingPointTy() || operation.isBitwiseLogicOp())
    return operand(0) + symbol + operand(1);
  bool isSigned =
      is_contained({Instruction::SDiv, Instruction::SRem, Instruction::AShr},
                   operation.getOpcode());
  std::string text = isSigned ? operand(0, true) + symbol + operand(1, true)
                              : promoted(0) + symbol + promoted(1);
  return operation.getType()->isIntegerTy(1) ? "(" + text + ") & 1" : text;
}

std::string Expression::conversion() {
  switch (instruction.getOpcode()) {
  case Instruction::BitCast:
    return "as_" + type() + "(" + operand(0) + ")";
  case Instruction::FPToSI:
    return "(" + operands.signedType(instruction.getType()) + ")" + operand(0);
  default:
    return "(" + type() + ")" +
           operand(0, isa<SExtInst, SIToFPInst>(instruction));
  }
}

std::string Expression::comparison(const CmpInst &test) {
  if (isa<FCmpInst>(test))
    return compareFloats(test.getPredicate(), operand(0), operand(1));
  return formatv("{0} {1} {2}", operand(0, test.isSigned()),
                 symbolOf(cast<ICmpInst>(test).getUnsignedPredicate()),
                 operand(1, test.isSigned()));
}

std::string Expression::call(const Twine &function, bool isSigned) {
  SmallVector<std::string> arguments;
  for (const Use &argument : cast<CallInst>(instruction).args())
    arguments.push_back(
        operand(argument.getOperandNo(),
                isSigned && argument->getType()->isIntegerTy()));
  return (function + "(" + join(arguments, ", ") + ")").str();
}

/// "_Z5ldexpfi" is ldexp, and the `i` says that its integer is signed.
std::string Expression::builtin(StringRef mangled) {
  size_t length = 0;
  if (!mangled.consume_front("_Z") || mangled.consumeInteger(10, length))
    unexpected(instruction);
  StringRef name = mangled.take_front(length);
  if (name != "barrier")
    return call(name, mangled.drop_front(length).contains('i'));
  uint64_t fences =
      cast<ConstantInt>(instruction.getOperand(0))->getZExtValue();
  return fences & globalMemoryFence
             ? "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
             : "barrier(CLK_LOCAL_MEM_FENCE)";
}

std::string Expression::intrinsic(const IntrinsicInst &call) {
  unsigned bits = call.getType()->getScalarSizeInBits();
  Intrinsic::ID id = call.getIntrinsicID();
  switch (id) {
  case Intrinsic::sqrt:
  case Intrinsic::fabs:
  case Intrinsic::copysign:
  case Intrinsic::floor:
  case Intrinsic::ceil:
  case Intrinsic::trunc:
  case Intrinsic::fma:
    return this->call(Intrinsic::getBaseName(id).split('.').second);
  case Intrinsic::roundeven:
    return this->call("rint");
  case Intrinsic::minnum:
    return this->call("fmin");
  case Intrinsic::maxnum:
    return this->call("fmax");
  case Intrinsic::smin:
  case Intrinsic::umin:
    return this->call("min", id == Intrinsic::smin);
  case Intrinsic::smax:
  case Intrinsic::umax:
    return this->call("max", id == Intrinsic::smax);
  case Intrinsic::sadd_sat:
  case Intrinsic::uadd_sat:
    return this->call("add_sat", id == Intrinsic::sadd_sat);
  case Intrinsic::ssub_sat:
  case Intrinsic::usub_sat:
    return this->call("sub_sat", id == Intrinsic::ssub_sat);
  case Intrinsic::ctpop:
    return this->call("popcount");
  case Intrinsic::ctlz:
    return "clz(" + operand(0) + ")";
  case Intrinsic::abs:
    // OpenCL C's own need not wrap.
    return formatv("{0} < 0 ? -{1} : {1}", operand(0, true), promoted(0));
  case Intrinsic::bswap:
    return formatv("as_{0}(as_uchar{1}({2}).s{3})", type(), bits / 8,
                   operand(0), StringRef("76543210").take_back(bits / 8));
  case Intrinsic::fshl:
    return formatv("({0} << ({2} & {3})) | ({1} >> 1 >> (~{2} & {3}))",
                   promoted(0), promoted(1), promoted(2), bits - 1);
  case Intrinsic::fshr:
    return formatv("({0} << 1 << (~{2} & {3})) | ({1} >> ({2} & {3}))",
                   promoted(0), promoted(1), promoted(2), bits - 1);
  case Intrinsic::fmuladd:
    return formatv("{0} * {1} + {2}", operand(0), operand(1), operand(2));
  default:
    unexpected(call);
  }
}

std::string Expression::atomic(StringRef function, bool isSigned) {
  std::string text = formatv("{0}((volatile {1} {2} *){3}", function,
                             addressSpaceOf(*instruction.getOperand(0)),
                             isSigned ? "int" : "uint", operand(0));
  for (unsigned k : seq(1U, instruction.getNumOperands()))
    text += ", " + operand(k, isSigned);
  return text + ")";
}

std::string Expression::write() {
  if (const auto *operation = dyn_cast<BinaryOperator>(&instruction))
    return binary(*operation);
  if (isa<CastInst>(instruction))
    return conversion();
  if (const auto *test = dyn_cast<CmpInst>(&instruction))
    return comparison(*test);
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return intrinsic(*call);
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return atomic(atomicFunction(*update),
                  is_contained({AtomicRMWInst::Min, AtomicRMWInst::Max},
                               update->getOperation()));
  switch (instruction.getOpcode()) {
  case Instruction::Call: {
    StringRef name = cast<CallInst>(instruction).getCalledFunction()->getName();
    return name.consume_front(externPrefix) ? call(importedSymbol(name))
                                            : builtin(name);
  }
  case Instruction::AtomicCmpXchg:
    return atomic("atomic_cmpxchg", /*isSigned=*/false);
  case Instruction::FNeg:
    return "-" + operand(0);
  case Instruction::Freeze:
    return operand(0);
  case Instruction::Select:
    return formatv("{0} ? {1} : {2}", operand(0), operand(1), operand(2));
  case Instruction::GetElementPtr:
    return operand(0) + " + " + operand(1, /*isSigned=*/true);
  case Instruction::Load:
    return operands.accessed(instruction);
  case Instruction::Store:
    return operands.accessed(instruction) + " = " + operand(0);
  case Instruction::ExtractElement:
  case Instruction::ExtractValue:
    return operand(0) + selectorOf(instruction);
  case Instruction::InsertElement:
  case Instruction::InsertValue:
    return operand(1);
  default:
    unexpected(instruction);
  }
}

} // namespace

StringRef atomicFunction(const AtomicRMWInst &update) {
  switch (update.getOperation()) {
  case AtomicRMWInst::Xchg:
    return "atomic_xchg";
  case AtomicRMWInst::Add:
    return "atomic_add";
  case AtomicRMWInst::Sub:
    return "atomic_sub";
  case AtomicRMWInst::And:
    return "atomic_and";
  case AtomicRMWInst::Or:
    return "atomic_or";
  case AtomicRMWInst::Xor:
    return "atomic_xor";
  case AtomicRMWInst::Min:
  case AtomicRMWInst::UMin:
    return "atomic_min";
  case AtomicRMWInst::Max:
  case AtomicRMWInst::UMax:
    return "atomic_max";
  default:
    return {};
  }
}

std::string expressionOf(const Instruction &instruction, Operands &operands) {
  return Expression(instruction, operands).write();
}

std::string selectorOf(const Instruction &instruction) {
  if (isa<InsertElementInst, ExtractElementInst>(instruction)) {
    const Value *lane =
        instruction.getOperand(instruction.getNumOperands() - 1);
    return ".s" + utohexstr(cast<ConstantInt>(lane)->getZExtValue());
  }
  const auto *insertion = dyn_cast<InsertValueInst>(&instruction);
  std::string text;
  for (unsigned k : insertion
                        ? insertion->getIndices()
                        : cast<ExtractValueInst>(instruction).getIndices())
    text += ".m" + utostr(k);
  return text;
}

} // namespace arrjit::target::opencl
