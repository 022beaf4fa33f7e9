// The map of a flat body that changes the loop's carried numbers, as reductions
// and scans along the axis of iterations.

#ifndef ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_CARRIEDMAP_H
#define ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_CARRIEDMAP_H

#include "Batch.h"
#include "Recurrence.h"

namespace arrjit::array::loops {

struct CarryRules {
  ShapeEnvironment *env = nullptr;
  /// Whether a float sum may take its terms in any order.
  bool mayReorder = false;
  /// Whether a loop around this one is being lifted too. An ordered reduction
  /// is then work for each of many threads, and else for one, after all its
  /// terms.
  bool isNested = false;
  /// The buffers whose last values nothing reads.
  llvm::DenseSet<Value> unread;
};

class CarriedMap {
public:
  /// Finds the maps that write the `cells`. Fails unless each number is read
  /// and written by one map alone, and is a recurrence that can run in
  /// parallel.
  static std::optional<std::vector<CarriedMap>>
  find(ForOp loop, const llvm::SetVector<Value> &cells,
       const CarryRules &rules);

  /// Whether a step is the map, or a read or write of its numbers.
  bool owns(Operation *step) const;
  /// Writes them all, in the place of the map.
  bool addTo(Batch &batch, LoopContext &context);

  bool hasScan() const;
  bool keepsOrder() const;

  MapOp map;

private:
  struct Part {
    Recurrence recurrence;
    /// Whether the body needs its running value, and so a scan.
    bool isObserved = false;
    bool isOrdered = false;
    /// Batched: an array for each number of its tuple.
    Values terms;
  };

  CarriedMap(MapOp map, ForOp loop, const CarryRules &rules)
      : map(map), loop(loop), rules(&rules) {}
  bool recognize();
  bool isObserved(const Recurrence &recurrence, llvm::ArrayRef<size_t> open);
  bool loadsItsOwnStores();
  mlir::Type typeOfNumber(size_t number) const {
    return numbers[number].next.getType();
  }
  Values evaluate(ImplicitLocOpBuilder &at, ValueRange arguments,
                  bool keepsEffects);
  bool addTerms(Batch &batch, llvm::ArrayRef<Part *> wanted, bool isWhole);
  void addScan(Batch &batch, const Part &part);
  void addReduction(Batch &batch, llvm::ArrayRef<const Part *> reduced);
  llvm::SmallVector<mlir::Attribute> identitiesOf(const Part &part,
                                                  ValueRange terms) const;

  ForOp loop;
  const CarryRules *rules;
  std::vector<CarriedNumber> numbers;
  /// For each number. A read is null where `current` is.
  llvm::SmallVector<ReadOp> reads;
  llvm::SmallVector<WriteOp> writes;
  /// The numbers' values before the loop.
  Values seeds;
  /// Those whose running values have been batched.
  llvm::DenseSet<size_t> scanned;
  std::vector<Part> parts;
  mlir::Type positionType;
};

} // namespace arrjit::array::loops

#endif // ARRJIT_LIB_DIALECT_ARRAY_TRANSFORMS_LOOPS_CARRIEDMAP_H
