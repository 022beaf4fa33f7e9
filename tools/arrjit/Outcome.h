// What a call of `arrjit run` leaves behind, and what is done with it.

#ifndef ARRJIT_TOOLS_ARRJIT_OUTCOME_H
#define ARRJIT_TOOLS_ARRJIT_OUTCOME_H

#include "Compare.h"
#include "Invocation.h"

namespace arrjit::cli {

struct Outcome {
  const NamedArray *findArgument(const std::string &name) const {
    auto found = std::ranges::find(arguments, name, &NamedArray::name);
    return found == arguments.end() ? nullptr : &*found;
  }

  std::vector<NamedArray> results;
  std::vector<NamedArray> arguments;
};

/// An option's [NAME=]FILE.
struct NamedFile {
  static NamedFile parse(const std::string &option, const std::string &word,
                         const Invocation &invocation);

  std::string argument; ///< Empty for the next result.
  std::string path;
};

/// Those of -o. Throws for one that could never be written.
std::vector<NamedFile> parseDestinations(const Options &options,
                                         const Invocation &invocation);
void save(const Outcome &outcome, const Invocation &invocation,
          const std::vector<NamedFile> &destinations);
void show(const Outcome &outcome);

/// Throws at the first difference from the files of --expect.
void compareWithStored(const Outcome &outcome,
                       const std::vector<NamedFile> &files,
                       const Tolerance &tolerance);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_OUTCOME_H
