// What a call's steps took, against their source lines.

#ifndef ARRJIT_JIT_PROFILE_H
#define ARRJIT_JIT_PROFILE_H

#include "arrjit/JIT/Module.h"

namespace arrjit::jit {

/// Owns all that the C struct points to.
class Profile : public arrjit_profile {
public:
  Profile(const Module &module, const plan::Plan &plan,
          const std::string &device, const runtime::Timings &timings);
  Profile(const Profile &) = delete;
  Profile &operator=(const Profile &) = delete;

private:
  const char *keep(std::string string);
  void add(const Module &module, std::string name,
           const runtime::Timing &timing,
           std::span<const SourceLocation> locations = {});

  std::deque<std::string> strings;
  std::deque<std::vector<arrjit_source_line>> lineLists;
  std::vector<arrjit_profile_step> rows;
};

} // namespace arrjit::jit

#endif // ARRJIT_JIT_PROFILE_H
