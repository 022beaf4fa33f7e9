// The one exception type of the library. The C API turns it into a status.

#ifndef ARRJIT_SUPPORT_ERROR_H
#define ARRJIT_SUPPORT_ERROR_H

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace arrjit {

/// The first group is named for the exception that Python or NumPy would raise.
enum class ErrorKind : uint8_t {
  Syntax,
  Name,
  Type,
  Value,
  Index,
  Axis,
  Attribute,
  Overflow,
  ZeroDivision,
  Recursion,
  NotImplemented,
  Memory,
  File,
  Assertion,

  Limit,       ///< A stated limit was passed.
  Link,        ///< An external function could not be resolved.
  Unavailable, ///< The target cannot be used on this machine.
  Device,      ///< A driver call failed.
  Internal,    ///< A bug in arrjit.
  Cancelled,   ///< The host asked a call to stop.
  Timeout,     ///< A call ran past its deadline.
};

/// The lower-case name that IR and stored plans use: "value", "zero_division".
std::string_view errorKindName(ErrorKind kind);
std::optional<ErrorKind> parseErrorKind(std::string_view name);

/// A place in program text. Lines and columns count characters from 1; line 0
/// means that there is no place.
struct SourceLocation {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
};

class Error : public std::exception {
public:
  Error(ErrorKind kind, std::string message, SourceLocation location = {})
      : kind(kind), message(std::move(message)), location(std::move(location)) {
  }

  const char *what() const noexcept override { return message.c_str(); }

  /// "file:line:column: message", then the source line and a caret if known.
  std::string format() const;

  ErrorKind kind;
  std::string message;
  SourceLocation location;
  /// The text of the line, filled in by whoever holds the program's source.
  std::string sourceLine;
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_ERROR_H
