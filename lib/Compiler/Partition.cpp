#include "Partition.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;

namespace arrjit {
namespace {

/// Setting a back end up takes about as long as this many ops do. A GPU's also
/// opens libdevice, or validates its module.
constexpr double opsPerCPUSetUp = 24, opsPerGPUSetUp = 128;
constexpr size_t mostPieces = 16;
/// A math function is inlined, or called for each lane.
constexpr size_t opsPerCall = 30;

/// Symbols that must stay together.
struct Cluster {
  llvm::SetVector<Operation *> symbols;
  size_t ops = 0;
  bool callsExternal = false;

  void add(const Cluster &other) {
    symbols.insert_range(other.symbols);
    ops += other.ops;
  }
};

Cluster clusterOf(LLVM::LLVMFuncOp kernel, const SymbolTable &table) {
  Cluster cluster;
  auto use = [&](StringRef name) {
    cluster.symbols.insert(table.lookup(name));
    cluster.callsExternal |= name.starts_with("arrjit.call.");
  };
  cluster.symbols.insert(kernel);
  for (size_t k = 0; k < cluster.symbols.size(); ++k)
    cluster.symbols[k]->walk([&](Operation *op) {
      cluster.ops += isa<LLVM::ConstantOp>(op) ? 0 : 1;
      if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
        use(address.getGlobalName());
      if (auto call = dyn_cast<LLVM::CallOp>(op); call && call.getCallee()) {
        use(*call.getCallee());
        cluster.ops += opsPerCall;
      }
    });
  return cluster;
}

/// One for each kernel. But those that call external functions share the first,
/// so that what is linked is compiled in once.
std::vector<Cluster> clustersOf(ModuleOp module) {
  SymbolTable table(module);
  std::vector<Cluster> clusters(1);
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (function.isExternal() ||
        function.getLinkage() != LLVM::Linkage::External)
      continue;
    Cluster cluster = clusterOf(function, table);
    if (cluster.callsExternal)
      clusters.front().add(cluster);
    else
      clusters.push_back(std::move(cluster));
  }
  if (clusters.front().symbols.empty())
    clusters.erase(clusters.begin());
  return clusters;
}

} // namespace

std::vector<Piece> partition(ModuleOp module, bool isForGPU) {
  std::vector<Cluster> clusters = clustersOf(module);
  size_t ops = 0;
  for (const Cluster &cluster : clusters)
    ops += cluster.ops;
  // At the square root, all the set-ups together cost as much as one piece. A
  // power of two keeps the usual numbers of threads busy to the end.
  size_t count = llvm::bit_floor(
      std::clamp<size_t>(static_cast<size_t>(std::sqrt(
                             static_cast<double>(ops) /
                             (isForGPU ? opsPerGPUSetUp : opsPerCPUSetUp))),
                         1, mostPieces));

  // The largest first, each to the piece that is smallest so far.
  llvm::sort(clusters, [](const Cluster &a, const Cluster &b) {
    return a.ops != b.ops
               ? a.ops > b.ops
               : a.symbols.front()->isBeforeInBlock(b.symbols.front());
  });
  std::vector<Cluster> groups(std::min(count, clusters.size()));
  for (const Cluster &cluster : clusters)
    std::ranges::min_element(groups, {}, &Cluster::ops)->add(cluster);

  std::vector<Piece> pieces;
  for (Cluster &group : groups)
    llvm::sort(
        pieces.emplace_back(group.symbols.begin(), group.symbols.end()),
        [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return pieces;
}

} // namespace arrjit
