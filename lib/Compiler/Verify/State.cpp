#include "Verify.h"
#include "arrjit/Target/Capabilities.h"
#include "arrjit/arrjit.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace arrjit::verifier {
namespace {

class StateVerifier {
public:
  explicit StateVerifier(array::ProgramOp program)
      : program(program),
        signature(kernel::valueOrDefault(program.getSignatureAttr())),
        state(kernel::valueOrDefault(program.getEnvironmentAttr())) {}

  void verifySignature();
  void verifyTarget();
  void verifyEnvironment();
  void verifySample();

private:
  void verifyArgument(const ArgumentType &type, size_t number);
  void verifyNames();
  /// It may use only the variables below `firstVariable`.
  void verifyHostExpr(const Expr &expr, StringRef role,
                      int64_t firstVariable = 0);
  void verifyLeaf(const Expr &leaf, StringRef role, ArrayRef<ExprKind> kinds);

  array::ProgramOp program;
  const Signature &signature;
  const ShapeEnvironment::State &state;
};

void StateVerifier::verifyArgument(const ArgumentType &type, size_t number) {
  std::string name = "argument " + std::to_string(number);
  bool isArray = type.kind == ArgumentKind::Array;
  require(type.rank <= (isArray ? ARRJIT_MAX_RANK : 0), program,
          "gives " + name + " the impossible rank " + Twine(type.rank));
  require(type.kind != ArgumentKind::Weak ||
              llvm::is_contained(
                  {DType(ScalarKind::Bool), DType(ScalarKind::Int64),
                   DType(ScalarKind::Float64), DType(ScalarKind::Complex128)},
                  type.dtype),
          program, "gives the weak " + name + " none of Python's types");
  require(isArray || type.kind == ArgumentKind::Absent ||
              number + signature.outs < signature.arguments.size(),
          program, "has " + name + " as an out, but not as an array");
}

void StateVerifier::verifySignature() {
  llvm::StringSet<> names;
  if (ArrayAttr parameters = program.getParametersAttr())
    for (StringRef name : parameters.getAsValueRange<StringAttr>())
      require(names.insert(name).second, program,
              "has two parameters named '" + name + "'");
  require(size_t{names.size()} + signature.outs == signature.arguments.size(),
          program,
          "needs a name in 'parameters' for each argument that is not an out");
  for (auto [number, type] : llvm::enumerate(signature.arguments))
    verifyArgument(type, number);
}

void StateVerifier::verifyTarget() {
  if (!program.getTargetAttr())
    return;
  const TargetInfo &target = array::targetOf(program);
  require(
      target.isGPU() == (target.format != CodeFormat::Object) &&
          (target.driver != Driver::CUDA || target.format == CodeFormat::PTX),
      program,
      "has a target whose driver, " + Twine(driverName(target.driver)) +
          ", does not take the format " + Twine(formatName(target.format)));

  struct Figure {
    const char *name;
    unsigned value, least, most;
    bool isPowerOfTwo = false;
  };
  for (auto [name, value, least, most, isPowerOfTwo] :
       std::initializer_list<Figure>{
           {"vector_bytes", target.vectorBytes, 16, 64, true},
           {"vector_registers", target.vectorRegisters, 16, 64},
           {"cache_bytes", target.cacheBytes, 1 << 16, 1 << 30},
           {"processors", target.processors, 1, 1 << 16},
           {"threads_per_processor", target.threadsPerProcessor, 1, 1 << 14},
           {"subgroup_size", target.subgroupSize, target.hasShuffles ? 32U : 1U,
            target.hasShuffles ? 32U : 128U, true},
           {"max_group_size", target.maxGroupSize, 1, 1 << 16},
           {"max_parameter_bytes", target.maxParameterBytes, 256, 1 << 20},
           {"local_memory_bytes", target.localMemoryBytes, 1 << 14, 1 << 24},
           {"dynamic_local_bytes", target.dynamicLocalBytes, 0,
            target.driver == Driver::CUDA ? 1U << 24 : 0}})
    require(value >= least && value <= most &&
                (!isPowerOfTwo || llvm::isPowerOf2_32(value)),
            program,
            "has a target whose " + Twine(name) + " must be " +
                (isPowerOfTwo ? "a power of two " : "") + "from " +
                Twine(least) + " to " + Twine(most));

  // This also refuses a CPU that LLVM does not know.
  TargetInfo best = target.isGPU()
                        ? describeGPU(target.driver, target.format, target.arch)
                        : describeCPU(target.triple, target.arch);
  for (auto [name, capability] :
       {std::pair("shuffles", &TargetInfo::hasShuffles),
        std::pair("forward_progress", &TargetInfo::hasForwardProgress),
        std::pair("atomics64", &TargetInfo::hasAtomics64),
        std::pair("float_atomics", &TargetInfo::hasFloatAtomics),
        std::pair("launch_bounds", &TargetInfo::hasLaunchBounds),
        std::pair("async_copies", &TargetInfo::hasAsyncCopies)})
    require(!(target.*capability) || best.*capability, program,
            "has a target whose format has no " + Twine(name));
  require(target.hasBufferOffsets == best.hasBufferOffsets, program,
          "needs buffer_offsets in a target for OpenCL, and in no other");
}

void StateVerifier::verifyHostExpr(const Expr &expr, StringRef role,
                                   int64_t firstVariable) {
  verifyExpr(program, expr, signature);
  if (!expr.isHost() || expr.hasVariablesFrom(firstVariable))
    fail(program, "has the " + role + " '" + expr.str() +
                      "', which may use only the arguments" +
                      (firstVariable > 0 ? " and earlier variables" : ""));
}

void StateVerifier::verifyLeaf(const Expr &leaf, StringRef role,
                               ArrayRef<ExprKind> kinds) {
  verifyExpr(program, leaf, signature);
  if (!llvm::is_contained(kinds, leaf.kind()))
    fail(program, "cannot have " + role + " for '" + leaf.str() + "'");
}

/// Putting in names for extents must come to an end.
void StateVerifier::verifyNames() {
  std::unordered_map<Expr, Expr> names(state.names.begin(), state.names.end());
  std::unordered_map<Expr, bool> isFinished;
  std::function<void(const Expr &)> visit = [&](const Expr &part) {
    if (!names.contains(part))
      return;
    if (auto [entry, isNew] = isFinished.try_emplace(part); isNew)
      names.at(part).walk(visit);
    else if (!entry->second)
      fail(program,
           "has a name for '" + part.str() + "' that leads back to it");
    isFinished[part] = true;
  };
  for (const auto &[extent, name] : state.names) {
    verifyLeaf(extent, "a name", ExprKind::Extent);
    verifyHostExpr(name, "name");
    visit(extent);
  }
}

void StateVerifier::verifyEnvironment() {
  for (const Expr &guard : state.guards) {
    verifyHostExpr(guard, "guard");
    require(!guard.is(0), program, "has a guard that no call passes");
  }
  verifyNames();
  for (const auto &[variable, estimate] : state.estimates) {
    verifyLeaf(variable, "an estimate", ExprKind::Variable);
    verifyHostExpr(estimate, "estimate", variable.immediate(0));
  }
  for (const auto &[variable, least, greatest] : state.ranges) {
    verifyLeaf(variable, "a range", ExprKind::Variable);
    for (const Expr &bound : {least, greatest})
      verifyHostExpr(bound, "bound", variable.immediate(0));
  }
}

void StateVerifier::verifySample() {
  using enum ExprKind;
  if (!program.getSampleAttr())
    return;
  for (const auto &[leaf, value] : program.getSampleAttr().getValue().leaves) {
    verifyLeaf(leaf, "a sample", {Extent, Stride, Scalar, Address, Overlap});
    if (!value.constant() || (leaf.kind() == Extent && value.immediate(0) < 0))
      fail(program, "has the impossible sample '" + value.str() + "' for '" +
                        leaf.str() + "'");
  }
  ShapeEnvironment env = array::loadEnvironment(program);
  for (const Expr &guard : state.guards)
    if (env.peek(guard) == 0)
      fail(program, "has a sample that fails the guard '" + guard.str() + "'");
}

} // namespace

void verifyState(array::ProgramOp program) {
  StateVerifier verifier(program);
  verifier.verifySignature();
  verifier.verifyTarget();
  verifier.verifyEnvironment();
  verifier.verifySample();
}

} // namespace arrjit::verifier
