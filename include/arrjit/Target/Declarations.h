// What the back ends take among the declarations that Target.h describes.

#ifndef ARRJIT_TARGET_DECLARATIONS_H
#define ARRJIT_TARGET_DECLARATIONS_H

#include <optional>
#include <string>
#include <vector>

namespace arrjit {

/// Types are spelled as "i8" and "f32" are, and an array's is "array".
struct CallTypes {
  std::vector<std::string> inputs, results;

  bool operator==(const CallTypes &) const = default;
};

/// Of an arrjit.math function at the precision `real`, if there is one.
std::optional<CallTypes> typesOfMath(const std::string &name,
                                     const std::string &real);

/// Of an arrjit.call function. Throws a Value error for a malformed prototype.
CallTypes typesOfPrototype(const std::string &prototype);

} // namespace arrjit

#endif // ARRJIT_TARGET_DECLARATIONS_H
