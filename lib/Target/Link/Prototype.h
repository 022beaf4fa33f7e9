// The text of an arrjit.call function's prototype, which Target.h specifies.

#ifndef ARRJIT_LIB_TARGET_LINK_PROTOTYPE_H
#define ARRJIT_LIB_TARGET_LINK_PROTOTYPE_H

#include "llvm/IR/Module.h"

namespace arrjit::target {

/// One part of a prototype's text, such as "out i32".
struct Item {
  llvm::StringRef mode;
  llvm::StringRef text;
  /// Of the value, or of what is pointed at. Null for an array or a context.
  llvm::Type *type = nullptr;

  /// The name of a pointer that may in truth be an array's.
  llvm::StringRef unsized;
  /// Of a bare vector, such as "float4".
  llvm::StringRef vectorName;

  bool isValue() const {
    return mode.empty() || mode == "signext" || mode == "zeroext" ||
           mode == "bare";
  }
};

/// The result and then the parameters, without the flags.
std::vector<Item> parsePrototype(llvm::StringRef prototype,
                                 const llvm::Module &module);

} // namespace arrjit::target

#endif // ARRJIT_LIB_TARGET_LINK_PROTOTYPE_H
