// Reading the files whose functions are compiled into kernels.

#ifndef ARRJIT_TARGET_LINKEDCODE_H
#define ARRJIT_TARGET_LINKEDCODE_H

#include "arrjit/Support/Options.h"

#include <cstdint>
#include <optional>

namespace arrjit {

/// Reads and checks a .bc, .ll, .c, .ptx or .spv file. Any other name gives
/// nothing: it is for the system's loader. Throws an Error that names the file.
/// Any thread may call this.
std::optional<LinkedCode> readLinkedCode(const std::string &path);

/// Roughly how many simple instructions a function of some bitcode takes.
int64_t estimateCost(const LinkedCode &code, const std::string &function);

[[noreturn]] void cannotLink(const std::string &path,
                             const std::string &reason);

} // namespace arrjit

#endif // ARRJIT_TARGET_LINKEDCODE_H
