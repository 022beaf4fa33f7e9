#include "arrjit/Codegen/Passes.h"
#include "arrjit/Dialect/Device/IR/Device.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <unordered_map>

using namespace mlir;

namespace arrjit::codegen {

#define GEN_PASS_DEF_MERGEFUNCTIONS
#include "arrjit/Codegen/Passes.h.inc"

namespace {

/// For the name of each function that is gone, that of its equal.
using Replacements = DenseMap<StringAttr, StringAttr>;

/// Makes the function call those that stay, and gives the hash of its body.
size_t redirectAndHash(FunctionOpInterface function,
                       const Replacements &replacements) {
  auto replaced = [&](FlatSymbolRefAttr callee) {
    return FlatSymbolRefAttr::get(
        replacements.lookup_or(callee.getAttr(), callee.getAttr()));
  };
  llvm::hash_code hash = 0;
  function.getFunctionBody().walk([&](Operation *op) {
    if (auto call = dyn_cast<func::CallOp>(op))
      call.setCalleeAttr(replaced(call.getCalleeAttr()));
    else if (auto launch = dyn_cast<device::LaunchOp>(op);
             launch && launch.getKernel())
      launch.setKernelAttr(replaced(launch.getKernelAttr()));
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
  });
  return hash;
}

bool areEqual(FunctionOpInterface a, FunctionOpInterface b) {
  auto attributesOf = [](Operation *function) {
    NamedAttrList attributes(function->getAttrDictionary());
    attributes.erase(SymbolTable::getSymbolAttrName());
    return attributes;
  };
  // Local memory belongs to one kernel, and two may call a private function.
  if (a.isPrivate() && !a.getFunctionBody().getOps<device::LocalOp>().empty())
    return false;
  DenseMap<Value, Value> counterparts;
  return a->getName() == b->getName() && attributesOf(a) == attributesOf(b) &&
         OperationEquivalence::isRegionEquivalentTo(
             &a.getFunctionBody(), &b.getFunctionBody(),
             [&](Value x, Value y) {
               return success(counterparts.lookup(x) == y);
             },
             [&](Value x, Value y) { counterparts[x] = y; },
             OperationEquivalence::IgnoreLocations);
}

/// A function comes after those that it calls, so one sweep finds all.
Replacements mergeFunctions(Block &module) {
  Replacements replacements;
  std::unordered_map<size_t, SmallVector<FunctionOpInterface, 1>> kept;
  for (FunctionOpInterface function :
       llvm::make_early_inc_range(module.getOps<FunctionOpInterface>())) {
    auto &candidates = kept[redirectAndHash(function, replacements)];
    auto *equal = llvm::find_if(candidates, [&](FunctionOpInterface other) {
      return areEqual(function, other);
    });
    if (equal == candidates.end()) {
      candidates.push_back(function);
      continue;
    }
    replacements[function.getNameAttr()] = equal->getNameAttr();
    function.erase();
  }
  return replacements;
}

struct MergeFunctions : impl::MergeFunctionsBase<MergeFunctions> {
  void run(array::ProgramOp program, ShapeEnvironment &) override {
    SmallVector<array::LaunchOp> launches;
    for (Block *block : array::stepBlocks(program))
      llvm::append_range(launches, block->getOps<array::LaunchOp>());
    for (StringRef name : {array::deviceModuleName, array::hostModuleName}) {
      Operation *module = program.lookupSymbol(name);
      if (!module || module->getRegion(0).front().getOperations().size() < 2)
        continue;
      Replacements replacements = mergeFunctions(module->getRegion(0).front());
      for (array::LaunchOp launch : launches)
        if (StringAttr equal =
                replacements.lookup(launch.getKernel().getLeafReference());
            equal && launch.getKernel().getRootReference() == name)
          launch.setKernelAttr(SymbolRefAttr::get(
              &getContext(), name, FlatSymbolRefAttr::get(equal)));
    }
  }
};

} // namespace
} // namespace arrjit::codegen
