// External functions that are compiled into the kernels, in three formats.

#ifndef ARRJIT_LIB_TARGET_LINK_LINK_H
#define ARRJIT_LIB_TARGET_LINK_LINK_H

#include "arrjit/Target/Target.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

namespace llvm {
class CallInst;
class Function;
class TargetMachine;
class Triple;
} // namespace llvm

namespace arrjit::target {

[[noreturn]] void cannotLink(const std::string &path,
                             const llvm::Twine &reason);

/// Each checks `code.bytes`, may rewrite them, and lists `code.functions`.
void inspectBitcode(LinkedCode &code);
void inspectPTX(LinkedCode &code);
void inspectSPIRV(LinkedCode &code);

void useKernelMath(llvm::Module &library);

/// "frexp", for an arrjit.call.frexp function.
llvm::StringRef calledName(const llvm::Function &thunk);

/// Marks an arrjit.call function whose C function a linked PTX file defines.
constexpr llvm::StringLiteral definedInPTXAttribute = "arrjit-defined-in-ptx";

/// What a prototype's `float4` and its kin stand for.
enum class BareVectors : uint8_t { AsVectors, AsStructs };

bool hasBareVectors(const llvm::Function &thunk);
/// Asks for a typedef, unless the ABI passes both meanings alike.
void refuseAmbiguousVectors(const llvm::Function &thunk,
                            const llvm::Triple &abi);

/// Gives an arrjit.call function its body, and returns the call in it. That is
/// of `definition`, whatever its type, or else of an arrjit.extern function.
llvm::CallInst *defineCall(llvm::Function &thunk, const llvm::Triple &abi,
                           BareVectors bare = BareVectors::AsVectors,
                           llvm::Function *definition = nullptr);

/// Defines the module's arrjit.call functions, and the arrjit.extern functions
/// that some bitcode exports, as internal ones that are ready to inline. Gives
/// the paths that it used.
std::vector<std::string> linkBitcode(llvm::Module &module,
                                     llvm::TargetMachine &machine,
                                     llvm::ArrayRef<LinkedCode> available);

/// Each adds to finished code the files that define its imports.
void linkPTX(Code &code, llvm::ArrayRef<LinkedCode> available);
void linkSPIRV(Code &code, llvm::ArrayRef<LinkedCode> available);

/// Each gives the bytes of joinCode().
std::string joinELF(llvm::ArrayRef<Code> pieces);
std::string joinPTX(llvm::ArrayRef<Code> pieces);
std::string joinSPIRV(llvm::ArrayRef<Code> pieces);

/// Removes from `code` the imports that `file` defines, and gives their names.
std::vector<std::string> takeImports(Code &code, const LinkedCode &file);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_LINK_LINK_H
