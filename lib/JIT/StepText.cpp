#include "StepText.h"

#include <algorithm>

namespace arrjit::jit {

std::vector<SourceLine> linesAt(const Module &module,
                                std::span<const SourceLocation> locations) {
  std::vector<SourceLine> lines;
  for (const SourceLocation &location : locations) {
    auto holdsIt = [&](const SourceLine &line) {
      return line.location.line == location.line &&
             line.location.file == location.file;
    };
    if (location.line == 0 || std::ranges::any_of(lines, holdsIt))
      continue;
    std::string text = module.sourceLine(location);
    text.erase(0, text.find_first_not_of(" \t"));
    lines.push_back({location, std::move(text)});
  }
  return lines;
}

std::string quoteLine(const std::string &file, int64_t number,
                      const std::string &text) {
  return file + ":" + std::to_string(number) + (text.empty() ? "" : ": ") +
         text;
}

std::string nameOf(const plan::LibraryCall &step) {
  if (step.routine == plan::Routine::Host)
    return "a function of the host's";
  std::string name = "library: " + routineName(step.routine);
  for (const DType &dtype : step.dtypes)
    name += (&dtype == step.dtypes.data() ? " of " : ", ") + dtype.name();
  return name;
}

} // namespace arrjit::jit
