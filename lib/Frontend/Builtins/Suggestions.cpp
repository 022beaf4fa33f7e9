#include "Suggestions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>

namespace arrjit::frontend {
namespace {

bool isSwapOf(std::string name, const std::string &candidate) {
  auto at = std::ranges::mismatch(name, candidate).in1;
  if (name.end() - at >= 2)
    std::iter_swap(at, at + 1);
  return name == candidate;
}

/// Real names differ by a first letter or a digit, as `rfft2`, `fft2` and `fft`
/// do. Slips seldom do.
bool isOneLetterFrom(llvm::StringRef name, llvm::StringRef candidate) {
  constexpr size_t shortest = 4;
  auto digits = [](llvm::StringRef text) {
    return llvm::filter_to_vector(text, llvm::isDigit);
  };
  return std::min(name.size(), candidate.size()) >= shortest &&
         name.front() == candidate.front() &&
         digits(name) == digits(candidate) &&
         name.edit_distance(candidate, true, 1) == 1;
}

} // namespace

std::string suggestion(const std::string &name,
                       const std::vector<std::string> &candidates,
                       Slips slips) {
  std::string lower = llvm::StringRef(name).lower();
  auto found = llvm::find_if(candidates, [&](llvm::StringRef candidate) {
    return isSwapOf(lower, candidate.lower());
  });
  if (found == candidates.end() && slips == Slips::Any)
    found = llvm::find_if(candidates, [&](llvm::StringRef candidate) {
      return isOneLetterFrom(lower, candidate.lower());
    });
  return found == candidates.end() ? "" : "; did you mean '" + *found + "'?";
}

} // namespace arrjit::frontend
