// Math functions on the CPU. A function has one routine for every vector
// length, so that a result does not depend on its position in an array.

#include "Builtins.h"
#include "CPU/InlineMath.h"
#include "CPU/Lanes.h"
#include "CPU/Processor.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/Support/DynamicLibrary.h"

using namespace llvm;

namespace arrjit::target {
namespace {

/// Whether every glibc for the triple has a vector form of the function. These
/// came with libmvec itself, in 2.22.
bool isInEveryLibmvec(StringRef function, const Triple &triple) {
  static constexpr StringLiteral first[] = {"cos", "exp", "log", "pow", "sin"};
  function.consume_back("f");
  return triple.isX86() && triple.isOSLinux() && triple.isGNUEnvironment() &&
         is_contained(first, function);
}

bool isInHostLibmvec(const std::string &symbol) {
  static sys::DynamicLibrary libmvec =
      sys::DynamicLibrary::getLibrary("libmvec.so.1");
  return libmvec.getAddressOfSymbol(symbol.c_str()) != nullptr;
}

/// The name of glibc's vector form of the call's function, if there is one.
std::optional<std::string> libmvecName(const CallInst &call, unsigned lanes,
                                       const Processor &processor) {
  char isa = 'n';
  if (processor.triple.isX86())
    isa = "bd e"[processor.vectorBytes / 16 - 1];
  std::string name = std::string("_ZGV") + isa + "N" + std::to_string(lanes) +
                     std::string(call.arg_size(), 'v') + "_" + libmName(call);
  bool exists = processor.sharesHostSystem
                    ? isInHostLibmvec(name)
                    : isInEveryLibmvec(libmName(call), processor.triple);
  return exists ? std::optional(name) : std::nullopt;
}

/// Applies `routine`, which takes `width` lanes, to vectors of any length.
/// Spare lanes repeat a real one: garbage might take a slow path.
Value *applyInPieces(Builder &b, CallInst &call, unsigned width,
                     Routine routine) {
  auto *type = dyn_cast<FixedVectorType>(call.getType());
  if (!type) {
    SmallVector<Value *> splats;
    for (Value *argument : call.args())
      splats.push_back(b.CreateVectorSplat(width, argument));
    return b.CreateExtractElement(routine(splats), uint64_t{0});
  }

  unsigned lanes = type->getNumElements();
  SmallVector<Value *> pieces;
  for (unsigned first = 0; first < lanes; first += width) {
    SmallVector<int> mask;
    for (unsigned lane = first; lane < first + width; ++lane)
      mask.push_back(static_cast<int>(lane % lanes));
    SmallVector<Value *> arguments;
    for (Value *argument : call.args())
      arguments.push_back(
          lanes == width ? argument : b.CreateShuffleVector(argument, mask));
    pieces.push_back(routine(arguments));
  }
  Value *whole = pieces.size() == 1 ? pieces[0] : concatenateVectors(b, pieces);
  if (whole->getType() == type)
    return whole;
  return b.CreateShuffleVector(whole, createSequentialMask(0, lanes, 0));
}

CallInst *callLibrary(Builder &b, const Twine &name, Type *result,
                      ArrayRef<Value *> arguments) {
  CallInst *call = callFunction(b, name, result, arguments);
  call->addFnAttr(Attribute::NoBuiltin);
  return call;
}

Value *lowerToLibrary(Builder &b, CallInst &call, const Processor &processor) {
  unsigned width =
      8 * processor.vectorBytes / call.getType()->getScalarSizeInBits();
  if (std::optional<std::string> name = libmvecName(call, width, processor))
    return applyInPieces(b, call, width, [&](ArrayRef<Value *> arguments) {
      CallInst *piece =
          callLibrary(b, *name, arguments[0]->getType(), arguments);
      if (processor.triple.isAArch64()) {
        piece->setCallingConv(CallingConv::AArch64_VectorCall);
        piece->getCalledFunction()->setCallingConv(piece->getCallingConv());
      }
      return piece;
    });
  auto scalar = [&](ArrayRef<Value *> lane) {
    return callLibrary(b, libmName(call), call.getType()->getScalarType(),
                       lane);
  };
  SmallVector<Value *> arguments(call.args());
  if (!call.getType()->isVectorTy())
    return scalar(arguments);
  return applyPerLane(b, call.getType(), arguments, nullptr, scalar);
}

} // namespace

void lowerMath(Module &module, const Processor &processor) {
  widenGammaFunctions(module);
  lowerHalfConversions(module, processor.hasHalfConversions);
  rewriteCalls(module, mathPrefix, [&](Builder &b, CallInst &call) {
    auto library = [&] { return lowerToLibrary(b, call, processor); };
    return processor.hasFMA ? expandMath(b, call, library) : library();
  });
}

} // namespace arrjit::target
