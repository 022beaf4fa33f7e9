// Lists, local arrays and the records of element code have no memory: a name
// holds their values. An identity says which would share memory in Python.

#ifndef ARRJIT_LIB_FRONTEND_CORE_IDENTITY_H
#define ARRJIT_LIB_FRONTEND_CORE_IDENTITY_H

#include "Value.h"

#include <set>

namespace arrjit::frontend {

/// The memory that a value would have.
struct Identity {
  /// From the count of Tuple::count(), so that a list's is its serial.
  uint64_t memory;
  /// Where each scalar lies in it. Empty if only the run will tell.
  std::vector<unsigned> positions;
  /// The memories that it may be instead.
  std::set<uint64_t> others;
  /// Whether it may be a part of a whole array, or the host's list.
  bool mayBeOutside = false;
  /// The whole arrays that it may be a part of.
  std::set<const Storage *> arrays;
};

/// A number that no other memory has.
uint64_t newMemory();
/// A single vector has none: it is a value, as in OpenCL and CUDA.
bool hasMemory(const Value &value);
/// That of a value which has just been made.
Identity newIdentity(const Value &value);
std::optional<Identity> identityOf(const Value &value);
Value withIdentity(Value value, Identity identity);
/// That of an Array or a Place, and otherwise null.
const Storage *storageOf(const Value &value);

std::set<uint64_t> memoriesOf(const Identity &identity);
bool mayOverlap(const Identity &a, const Identity &b);
bool overlapIsKnown(const Identity &a, const Identity &b);
bool isSame(const Identity &a, const Identity &b);
/// Returns whether `source` may lie anywhere outside that `identity` could not.
bool addOutside(Identity &identity, const Identity &source);

/// Gives a new local array or record a memory of its own.
Value identified(Value value);
/// `part` as a view of `whole`. `select` takes the same part from any Element,
/// and is missing if that depends on the run.
Value asViewOf(const Value &whole, Value part,
               const std::function<Value(const Value &)> &select);
/// `result` as a built-in's view of all of `source`, perhaps as another type.
Value asMemoryOf(const Value &source, Value result);
/// Gives the items of `list` the memories that they had in `old`.
void keepMemories(const Tuple &list, const Tuple &old);
/// Whether two lists are one. Nothing if only the run could tell.
std::optional<bool> isSameList(const Value &a, const Value &b);

/// `value` is one of these, and has the memory of whichever it is.
Value withAliasesOf(Value value, const Value &a, const Value &b);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_IDENTITY_H
