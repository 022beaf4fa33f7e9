// The values of the array dialect's attributes.

#ifndef ARRJIT_DIALECT_ARRAY_IR_ATTRIBUTES_H
#define ARRJIT_DIALECT_ARRAY_IR_ATTRIBUTES_H

#include "arrjit/Plan/Plan.h"
#include "arrjit/Symbolic/ShapeEnvironment.h"

namespace arrjit::array {

/// The call that a program is compiled for. See recordSample().
struct Sample {
  Bindings leaves;
};

/// A C function whose code is linked in a form that the target's kernels take.
struct LinkedFunction {
  std::string name;
  /// Set if it is inlined: roughly how many simple instructions it takes.
  std::optional<unsigned> cost;
};

struct Options {
  /// See CompileOptions and CompileRequest.
  bool fastmath = false;
  bool defaultFloat32 = false;
  bool hostCalls = true;
  bool libraryCalls = true;
  bool linksNativeCode = false;
  std::vector<LinkedFunction> linked;
  /// Whether the code runs where no other variant can be compiled. A guard that
  /// only saves a little time is then not worth the calls that it refuses.
  bool isOnlyVariant = false;
};

struct Remarks {
  std::vector<plan::Remark> remarks;
};

/// A plan::Message, with expressions for its values.
struct Message {
  std::string kind, text;
  std::vector<Expr> details;
  SourceLocation location;
};

struct Faults {
  std::vector<Message> messages;
};

/// How to call a kernel. See plan::Launch and plan::Kernel.
struct Launch {
  struct Parameter {
    plan::KernelParameter::Kind kind = plan::KernelParameter::Kind::Int64;
    /// The number of a buffer among the op's operands, or a value.
    unsigned buffer = 0;
    Expr value;

    bool isBuffer() const {
      using enum plan::KernelParameter::Kind;
      return kind == Buffer || kind == BufferOffset;
    }
  };
  std::vector<Parameter> parameters;
  /// The numbers of the buffers that it changes.
  std::vector<unsigned> written;
  Expr units, grain;
  unsigned groupSize = 0;
  // For `explain`.
  std::string summary;
  Expr bytesMoved;
};

} // namespace arrjit::array

#endif // ARRJIT_DIALECT_ARRAY_IR_ATTRIBUTES_H
