#include "HostVariables.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

using Role = Word::Role;

/// The widest access that any target aligns.
constexpr int64_t usefulAlignment = 16;
/// More elements, and more bytes, than any memory holds.
constexpr int64_t largestSize = int64_t{1} << 48;

} // namespace

bool HostVariables::add(Word &word, const Expr &value) {
  bool changed = false;
  if (word.seen.empty()) {
    word.base = word.role == Role::Address && isOuter(value) ? value : 0;
    word.step = word.role >= Role::Bytes ? usefulAlignment : 1;
  }
  word.seen.push_back(value);
  const Expr &first = word.seen.front();
  bool isSize = word.role == Role::Size || word.role == Role::Bytes;
  if (!word.varies &&
      !(isOuter(first) &&
        (value == first || (isSize && c.env.guard(eq(value, first))))))
    changed = word.varies = true;
  for (const Expr &each : word.seen)
    while (word.varies && word.step > 1 &&
           !isMultiple(each - word.base, word.step, c.env)) {
      word.step /= 2;
      changed = true;
    }
  if (word.variable.hasVariables())
    changed |= given.emplace(word.variable, value).first->second != value;
  return changed;
}

Expr HostVariables::declare(Word &word) {
  word.variable = 0;
  if (!word.varies)
    return word.seen.front();
  if (condition && word.role == Role::Number && word.seen.size() == 2 &&
      isOuter(word.seen[0]) && isOuter(word.seen[1]))
    return select(*condition, word.seen[0], word.seen[1]);

  auto twin = llvm::find_if(declared, [&](const Word &other) {
    return other.role == word.role && other.seen == word.seen &&
           other.step == word.step;
  });
  if (twin != declared.end()) {
    word.variable = twin->variable;
  } else {
    word.variable = c.newVariable(word.variableFor(word.seen.front()));
    if (word.role == Role::Size)
      c.env.limit(word.variable, 0, largestSize);
    declared.push_back(word);
  }
  return word.base + word.step * word.variable;
}

void HostVariables::setIncoming(const Word &word, const Expr &value) {
  if (!word.variable.hasVariables() ||
      llvm::is_contained(assignment.variables, word.variable))
    return;
  assignment.variables.push_back(word.variable);
  assignment.values.push_back(word.variableFor(value));
}

void HostVariables::forget() {
  declared.clear();
  given.clear();
}

Bindings HostVariables::firstValues() const {
  Bindings values;
  for (const Word &word : declared)
    values.emplace_back(word.variable, word.variableFor(word.seen.front()));
  return values;
}

} // namespace arrjit::frontend
