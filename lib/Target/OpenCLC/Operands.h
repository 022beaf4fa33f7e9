// How OpenCL C writes LLVM's types and values.
//
// An integer is held unsigned, so that its arithmetic wraps, and a pointer
// points at bytes. Every name is made from a number.

#ifndef ARRJIT_LIB_TARGET_OPENCLC_OPERANDS_H
#define ARRJIT_LIB_TARGET_OPENCLC_OPERANDS_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Instructions.h"

#include <set>
#include <string>

namespace arrjit::target::opencl {

/// Such as "global".
std::string addressSpaceOf(const llvm::Value &pointer);

/// What the code calls the external function of this C name.
std::string importedSymbol(llvm::StringRef name);

class Operands {
public:
  std::string type(llvm::Type *type);
  /// Of an integer's width.
  std::string signedType(llvm::Type *type);

  /// A name or a constant, of exactly its type().
  std::string operator()(const llvm::Value *value);
  /// The same bits as a signed integer. True is -1.
  std::string asSigned(const llvm::Value *value);
  /// In at least 32 bits, since C would promote fewer to a signed int.
  std::string promoted(const llvm::Value *value);
  /// What a load or a store accesses.
  std::string accessed(const llvm::Instruction &access);

  /// The typedefs of all that has been written so far.
  const std::string &typedefs() const { return declarations; }
  bool usesFloat64() const { return hasDouble; }

private:
  std::string aggregateType(llvm::Type *type);
  std::string constant(const llvm::Constant &value);

  llvm::DenseMap<const llvm::Value *, size_t> numbers;
  llvm::DenseMap<llvm::Type *, std::string> aggregates;
  std::set<std::string> accessTypes;
  std::string declarations;
  bool hasDouble = false;
};

} // namespace arrjit::target::opencl

#endif // ARRJIT_LIB_TARGET_OPENCLC_OPERANDS_H
