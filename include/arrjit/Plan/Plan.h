// A compiled program as plain data: what the runtime executes and stores.

#ifndef ARRJIT_PLAN_PLAN_H
#define ARRJIT_PLAN_PLAN_H

#include "arrjit/Plan/Routines.h"
#include "arrjit/Support/DType.h"
#include "arrjit/Support/Error.h"
#include "arrjit/Support/ExprKind.h"
#include "arrjit/Support/Signature.h"
#include "arrjit/Support/TargetInfo.h"

#include <array>
#include <cstddef>
#include <string>
#include <variant>
#include <vector>

namespace arrjit::plan {

using ValueId = uint32_t;  ///< An index into Plan::values.
using BufferId = uint32_t; ///< An index into Plan::buffers.

/// One node of a host expression. `inputs` holds a leaf's immediates, or the
/// ids of earlier values.
struct Value {
  ExprKind op = ExprKind::Constant;
  std::array<int64_t, 3> inputs = {};
};

/// An error to raise. Each "{}" in `text` stands for the next of `values`,
/// "{value}" for what a kernel reported, and "{{" and "}}" for braces.
struct Message {
  ErrorKind kind = ErrorKind::Value;
  std::string text;
  std::vector<ValueId> values;
  SourceLocation location;
};

/// Memory that kernels address. Offset 0 is an argument's first element, or
/// the start of an allocation, which is aligned to at least 64 bytes and
/// padded to a multiple of 4.
struct Buffer {
  /// The argument that this is, or -1 if a step allocates or assigns it.
  int32_t argument = -1;
  bool written = false;
  /// Why a temporary exists. Empty for arguments and results.
  std::string reason;
  SourceLocation location;
};

struct KernelParameter {
  enum class Kind : uint8_t {
    Buffer,       ///< A pointer to offset 0; with OpenCL, the cl_mem.
    BufferOffset, ///< OpenCL: an int64, where offset 0 lies in the cl_mem.
    Int32,        ///< The low half of a value.
    Int64,
    /// CUDA: the bytes of dynamic shared memory that a group gets. It comes
    /// last, and is not passed.
    LocalBytes,
  };
  static constexpr auto kindNames = std::to_array<std::string_view>(
      {"buffer", "buffer_offset", "int32", "int64", "local_bytes"});

  Kind kind = Kind::Int64;
  uint32_t id = 0; ///< A BufferId or a ValueId.
};

/// Raises `message` unless `condition` is nonzero.
struct Check {
  ValueId condition = 0;
  Message message;
};

struct Allocate {
  BufferId buffer = 0;
  ValueId bytes = 0;
  bool zeroed = false;
};

/// Copies constant data to the start of an allocation.
struct Initialize {
  BufferId buffer = 0;
  std::vector<std::byte> contents;
};

struct Release {
  BufferId buffer = 0;
};

/// Runs a kernel over `units` units of work, or not at all if there are none.
///
/// A CPU kernel is `void(const int64_t *parameters, int64_t begin, int64_t
/// end)` with 8 bytes to a parameter. Any split of [0, units) over threads
/// gives the same result, and `grain` units are worth a task of their own. It
/// needs at most 128 KiB of stack.
///
/// A GPU kernel takes the parameters in order, and a unit is one group of
/// `groupSize` threads in a one-dimensional grid.
struct Launch {
  uint32_t kernel = 0; ///< An index into Plan::kernels.
  std::vector<KernelParameter> parameters;
  ValueId units = 0;
  ValueId grain = 0;
};

/// Runs a CPU kernel in a GPU's plan, for the sake of an external function. It
/// waits for the device, and the kernel gets the host's copy of each buffer.
struct HostCall {
  Launch launch; ///< Of one of HostCode::kernels.
  /// Copied to the host before. The kernel's other buffers start as zeros.
  std::vector<BufferId> inputs;
  /// Copied to the device after.
  std::vector<BufferId> outputs;
};

/// Runs a routine of the runtime's library on the host. It works in place, on
/// dense arrays that start their buffers. A GPU's plan waits for the device,
/// and copies the buffers to the host and back.
struct LibraryCall {
  Routine routine = Routine::Sort;
  /// Distinct allocations, each with the type of its elements.
  std::vector<BufferId> buffers;
  std::vector<DType> dtypes;
  std::vector<ValueId> sizes;
  SourceLocation location;
};

/// Waits for the device, and sets a variable to `bytes` bytes, zero-extended.
struct Fetch {
  uint32_t variable = 0;
  BufferId buffer = 0;
  ValueId offset = 0;
  uint32_t bytes = 8;
};

/// Waits for the device and raises the first fault that a kernel reported.
/// Fault k has the two int64s at byte 16 * k: a nonzero flag, and its value.
struct CheckFaults {
  BufferId buffer = 0;
  std::vector<Message> faults;
};

/// Sets variables, and makes each of `references` stand for the memory of its
/// source. It reads all before it sets any. Memory is freed once its own buffer
/// and every reference to it have been released or set again.
struct Assign {
  std::vector<uint32_t> variables;
  std::vector<ValueId> values;
  std::vector<BufferId> references;
  std::vector<BufferId> sources;
};

/// Goes on at step `to`, unless `unless` is nonzero. A loop ends in one that
/// goes back.
struct Jump {
  ValueId unless = 0;
  uint32_t to = 0;
};

using Step = std::variant<Check, Allocate, Release, Launch, Fetch, CheckFaults,
                          Assign, Jump, HostCall, Initialize, LibraryCall>;

struct Kernel {
  std::string symbol;
  uint32_t groupSize = 0; ///< 0 on the CPU.
  // For `explain`.
  std::string schedule;
  std::vector<SourceLocation> lines;
  ValueId bytesMoved = 0;
};

/// A function that the code calls and the loader resolves.
struct Import {
  enum class Kind : uint8_t {
    System,   ///< From the platform's math and C libraries.
    External, ///< From what the host linked.
    Context,  ///< No function, but a pointer that the host linked.
  };
  Kind kind = Kind::System;
  std::string symbol; ///< What the code calls it.
  std::string name;   ///< What its provider calls it.
};

/// What a GPU plan's host calls run.
struct HostCode {
  std::vector<Kernel> kernels;
  std::vector<Import> imports;
  /// An object file for the machine that compiled the plan.
  std::string code;
};

/// What kind of object an array result is in Python. See arrjit_result_info.
struct ResultTraits {
  bool readOnly = false;
  bool isView = false;
  bool isConverted = false;
  bool isScalar = false;
};

struct Result {
  enum class Kind : uint8_t {
    Array,  ///< Elements in `buffer`, which may be an argument or a reference.
    Scalar, ///< A Python bool, int, float or complex, in `words`.
  };
  Kind kind = Kind::Array;
  DType dtype;
  BufferId buffer = 0;
  ValueId offset = 0;
  std::vector<ValueId> shape;
  std::vector<ValueId> strides;
  std::vector<ValueId> words;
  ResultTraits traits;
};

/// Something that `explain` tells the user.
struct Remark {
  std::string text;
  SourceLocation location;
};

struct Plan {
  std::string entry;
  TargetInfo target;
  Signature signature;
  /// The entry's, one for each argument that is not an out.
  std::vector<std::string> parameterNames;

  /// In evaluation order. Those that the guards need come first.
  std::vector<Value> values;
  /// The plan serves a call only if all of these are nonzero.
  std::vector<ValueId> guards;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Result> results;
  /// Whether the function returns a tuple, of however many results.
  bool returnsTuple = false;

  std::vector<Kernel> kernels;
  std::vector<Import> imports;
  /// An object file, PTX text or a SPIR-V module; empty with no kernels.
  std::string code;
  HostCode host;
  std::vector<Remark> remarks;
};

/// Those that its steps call, each once, in the order of their first calls.
std::vector<Routine> routinesOf(const Plan &plan);

} // namespace arrjit::plan

#endif // ARRJIT_PLAN_PLAN_H
