// Helpers for replacing the declarations that Target.h describes.

#ifndef ARRJIT_LIB_TARGET_BUILTINS_H
#define ARRJIT_LIB_TARGET_BUILTINS_H

#include "arrjit/Plan/Plan.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace arrjit::target {

constexpr llvm::StringLiteral kernelAttribute = "arrjit-kernel";
constexpr llvm::StringLiteral mathPrefix = "arrjit.math.";
constexpr llvm::StringLiteral externPrefix = "arrjit.extern.";
constexpr llvm::StringLiteral callPrefix = "arrjit.call.";
constexpr llvm::StringLiteral contextPrefix = "arrjit.context.";
constexpr llvm::StringLiteral prototypeAttribute = "arrjit-prototype";
constexpr llvm::StringLiteral lanesPrefix = "arrjit.lanes.";

using Builder = llvm::IRBuilder<>;

/// Builds what replaces a call, or returns null to keep it. Any value will do
/// for a call that has no result.
using CallRewrite =
    llvm::function_ref<llvm::Value *(Builder &, llvm::CallInst &)>;

/// Rewrites the calls of each declaration whose name starts with `prefix`, and
/// erases those that are left unused.
void rewriteCalls(llvm::Module &module, llvm::StringRef prefix,
                  CallRewrite rewrite);

/// The same for every instruction.
void rewriteInstructions(
    llvm::Module &module,
    llvm::function_ref<llvm::Value *(Builder &, llvm::Instruction &)> rewrite);

/// A function's results are its struct's members, or else its one value.
llvm::SmallVector<llvm::Type *> partTypes(llvm::Type *results);
llvm::Value *partOf(Builder &builder, llvm::Value *results, unsigned k);
llvm::Value *
buildParts(Builder &builder, llvm::Type *results,
           llvm::function_ref<llvm::Value *(unsigned, llvm::Type *)> build);

/// The parts of an arrjit.lanes call.
struct LanesCall {
  explicit LanesCall(llvm::CallInst &call);

  llvm::CallInst *callScalar(Builder &builder,
                             llvm::ArrayRef<llvm::Value *> lane) const;

  llvm::Function *function;
  llvm::Value *mask;
  llvm::SmallVector<llvm::Value *> arguments;
};

/// Whether libm, libdevice and OpenCL C all have a function of this name.
bool isMathFunction(llvm::StringRef name);

/// "exp" for a call of arrjit.math.exp.v8f32.
llvm::StringRef mathName(const llvm::CallInst &call);
/// "expf" for the same.
std::string libmName(const llvm::CallInst &call);

/// Calls the function `name`, declaring it first if need be.
llvm::CallInst *callFunction(Builder &builder, const llvm::Twine &name,
                             llvm::Type *result,
                             llvm::ArrayRef<llvm::Value *> arguments);

/// Calls the arrjit.math declaration for these types.
llvm::CallInst *callMath(Builder &builder, llvm::StringRef name,
                         llvm::Type *result,
                         llvm::ArrayRef<llvm::Value *> arguments);

/// Computes the float32 gamma and lgamma in float64. glibc's and libdevice's
/// own are off by more than 4 ULP.
void widenGammaFunctions(llvm::Module &module);

/// Makes a scalar `pow` exact where its exponent is whole and its true result
/// is a float, as in 10.0 ** n. A GPU's library may miss those by a bit.
void makeWholePowersExact(llvm::Module &module);

/// For a subnormal float32, NVIDIA's `exp2` squares a rounded root, and so
/// misses a power of two. This scales a normal result instead.
void scaleSubnormalExp2(llvm::Module &module);

/// Replaces half_to_float and float_to_half, by integer code unless the target
/// has instructions for them.
void lowerHalfConversions(llvm::Module &module, bool hasInstructions);

/// The number of threads in a GPU kernel's group.
unsigned groupSize(const llvm::Function &kernel);

/// Gives external functions their C names, by which GPU code imports them.
std::vector<plan::Import> importExternals(llvm::Module &module);

/// Orders atomic operations within the device. LLVM's default includes the
/// host, which costs more and which OpenCL 1.2 lacks.
void scopeAtomicsToDevice(llvm::Module &module);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_BUILTINS_H
