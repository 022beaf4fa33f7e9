// The words that an explanation and a profile share.

#ifndef ARRJIT_LIB_JIT_STEPTEXT_H
#define ARRJIT_LIB_JIT_STEPTEXT_H

#include "arrjit/JIT/Module.h"

namespace arrjit::jit {

struct SourceLine {
  SourceLocation location;
  /// Without its indentation.
  std::string text;
};

/// The lines that hold these places, each once.
std::vector<SourceLine> linesAt(const Module &module,
                                std::span<const SourceLocation> locations);
/// "blur.arr:3: return a + b".
std::string quoteLine(const std::string &file, int64_t number,
                      const std::string &text);
/// "library: sort of float64".
std::string nameOf(const plan::LibraryCall &step);

} // namespace arrjit::jit

#endif // ARRJIT_LIB_JIT_STEPTEXT_H
